"""What users write: every setting, with its type, default and meaning."""
