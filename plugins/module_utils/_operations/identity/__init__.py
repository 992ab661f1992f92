"""Users and groups: reading them, guarding their access, making their homes and proving that they resolve."""
