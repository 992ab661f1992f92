"""The conversion's rules."""
