"""Argo CD's Applications as data. Pure."""
