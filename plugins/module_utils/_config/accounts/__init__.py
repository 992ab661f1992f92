"""The types of the accounts section."""
