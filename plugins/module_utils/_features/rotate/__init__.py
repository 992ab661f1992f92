"""Replaces a cluster's credentials."""
