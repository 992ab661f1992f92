"""The phase that moves a cluster to SUNK 8."""
