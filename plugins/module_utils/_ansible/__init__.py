"""What a module is made of, and the two routes by which it runs."""
