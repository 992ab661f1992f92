"""What runs inside the namespaces of a sandbox."""
