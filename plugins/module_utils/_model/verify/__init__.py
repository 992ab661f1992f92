"""What the checks are, and how each judges what was seen of a cluster."""
