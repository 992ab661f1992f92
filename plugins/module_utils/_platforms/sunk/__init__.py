"""CoreWeave's SUNK 6.x to 8.x, from its two Helm charts."""
