"""Work on a running cluster that is no change to its description."""
