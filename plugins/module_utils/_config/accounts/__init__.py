"""The accounts section, and the accounting state that it asks for."""
