"""Moves a running cluster across what `upgrade` and `create` refuse."""
