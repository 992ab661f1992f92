"""Observe, plan and apply. Nothing here asks which platform it serves."""
