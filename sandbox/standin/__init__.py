"""Stand-ins for the operators that cannot be shipped. They do what the originals are known to do, faults included."""
