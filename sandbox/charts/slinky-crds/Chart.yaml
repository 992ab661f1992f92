apiVersion: v2
name: slurm-operator-crds
description: Stand-in for Slinky's CRD chart.
version: 1.2.1
annotations:
  standin/versions: 1.1.2,1.2.0,1.2.1
  standin/real-crds: slinky/{version}/crds/*.yaml
