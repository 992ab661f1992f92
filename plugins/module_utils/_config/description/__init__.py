"""The settings of a cluster."""
