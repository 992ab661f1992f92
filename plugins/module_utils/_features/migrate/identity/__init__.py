"""The phase that changes where users come from."""
