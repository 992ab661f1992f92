apiVersion: v2
name: library
description: The objects of a stand-in SUNK cluster, for the slurm charts and the stand-in operator.
version: 1.0.0
