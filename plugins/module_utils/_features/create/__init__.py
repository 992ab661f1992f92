"""Brings a cluster to its description."""
