"""Slurm's configuration files: their syntax, their keys by release, and what a change costs."""
