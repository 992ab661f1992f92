"""Checks that a cluster works."""
