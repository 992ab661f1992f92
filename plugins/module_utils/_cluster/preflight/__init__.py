"""Checks that Kubernetes can take a change."""
