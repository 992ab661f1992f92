"""The description of a cluster, and its schema. Pure."""
