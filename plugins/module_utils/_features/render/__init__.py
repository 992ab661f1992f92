"""Writes a description as files for Helm, kubectl or Argo CD."""
