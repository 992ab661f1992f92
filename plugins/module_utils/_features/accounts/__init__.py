"""Brings Slurm's accounts and QoS to their description."""
