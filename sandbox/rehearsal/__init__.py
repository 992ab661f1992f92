"""Runs a real cluster's migration on a copy of it, in a sandbox of its own."""
