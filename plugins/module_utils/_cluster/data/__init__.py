"""A cluster's state, database, keys and volumes."""
