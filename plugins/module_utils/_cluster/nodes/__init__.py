"""Slurm nodes and their jobs: drains, rolls and scale-in."""
