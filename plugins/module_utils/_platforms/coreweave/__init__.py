"""What both of CoreWeave's ways to run SUNK have in common."""
