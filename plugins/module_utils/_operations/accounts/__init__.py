"""Brings Slurm's accounts to the description."""
