"""Removes a cluster, and keeps its data unless that is purged."""
