"""Slurm's state, configuration and command output as data. Pure."""
