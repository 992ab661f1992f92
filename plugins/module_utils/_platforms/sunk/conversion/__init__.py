"""Converts SUNK 7.x values to 8.x."""
