"""Moves a running cluster to other versions, one stage at a time."""
