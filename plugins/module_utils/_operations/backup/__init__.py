"""Backing a cluster up, and restoring it."""
