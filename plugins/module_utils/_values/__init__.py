"""SUNK values conversion, as tables of rules. Pure."""
