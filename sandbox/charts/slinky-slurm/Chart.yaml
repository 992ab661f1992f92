apiVersion: v2
name: slurm
description: Stand-in for Slinky's cluster chart.
version: 1.2.1
kubeVersion: ">= 1.29.0-0"
annotations:
  standin/versions: 1.1.2,1.2.0,1.2.1
  standin/app-versions: 25.11,26.05,26.05
