"""Stops, starts and watches slurmctld and slurmdbd."""
