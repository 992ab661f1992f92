"""Changes many clusters in waves."""
