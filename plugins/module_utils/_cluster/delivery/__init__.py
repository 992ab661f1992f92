"""Installs a release, by Helm or by Argo CD."""
