"""Installs releases, by Helm or by Argo CD. Only this package imports `helm` and `argocd`."""
