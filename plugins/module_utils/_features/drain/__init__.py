"""Drains and resumes nodes."""
