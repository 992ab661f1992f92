"""Takes and stores backups."""
