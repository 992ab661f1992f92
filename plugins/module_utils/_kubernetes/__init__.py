"""Kubernetes objects and Helm releases as data. Pure."""
