"""Puts a backup into a cluster."""
