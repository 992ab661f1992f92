"""Installs releases, by Helm or by Argo CD. Other packages use `interface` and `registry`."""
