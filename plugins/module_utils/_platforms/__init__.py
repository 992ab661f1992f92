"""One package for each platform, from a description to the state it asks for. Pure."""
