"""Slurm's accounts, users and QoS: what is wanted, what is there, and the commands between the two."""
