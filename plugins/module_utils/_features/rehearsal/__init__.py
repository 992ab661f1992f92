"""Prepares a rehearsal of a migration in the sandbox."""
