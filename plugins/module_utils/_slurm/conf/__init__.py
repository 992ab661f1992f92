"""The keys of Slurm's configuration files, their checks, and the cost of changing them."""
