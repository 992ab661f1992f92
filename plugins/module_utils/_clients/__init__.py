"""All the I/O, and no decisions."""
