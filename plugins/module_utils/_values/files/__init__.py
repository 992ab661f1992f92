"""Values files as text: read as Helm reads them, and written again with their comments."""
