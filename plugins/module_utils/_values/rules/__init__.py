"""What changed from SUNK 7.x to 8.x. `tables` follows the 8.0 release note's tables; the rest follows its prose."""
