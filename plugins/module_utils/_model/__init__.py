"""Descriptions, findings and plans. Pure: no I/O, and no import from another layer."""
