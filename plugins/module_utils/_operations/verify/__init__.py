"""Proving that a cluster works, and telling what it is like."""
