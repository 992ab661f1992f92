"""Converts SUNK values files."""
