"""A directory's users and groups: what its entries mean, what is wrong with them, and who may log in."""
