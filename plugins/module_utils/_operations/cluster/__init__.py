"""Bringing one Slurm cluster to its description."""
