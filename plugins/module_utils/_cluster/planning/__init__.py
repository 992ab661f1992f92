"""Plans a platform's stages against a running cluster."""
