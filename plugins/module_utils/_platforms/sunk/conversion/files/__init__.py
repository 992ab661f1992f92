"""Values files as text, with their comments."""
