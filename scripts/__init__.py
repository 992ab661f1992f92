"""Tools for the collection's maintainers."""
