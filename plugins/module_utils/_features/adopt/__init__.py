"""Writes the description of a cluster that already runs."""
