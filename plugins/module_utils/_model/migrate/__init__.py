"""What a migration decides and compares."""
