"""Findings, plans, and the data types and helpers that every layer uses."""
