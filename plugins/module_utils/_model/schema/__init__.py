"""The machinery that reads, stores and documents a typed description."""
