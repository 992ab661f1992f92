"""What operations share about one running cluster."""
