"""Reading a cluster that something else installed, and taking it over."""
