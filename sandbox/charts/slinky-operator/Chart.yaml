apiVersion: v2
name: slurm-operator
description: Stand-in for Slinky's operator chart.
version: 1.2.1
kubeVersion: ">= 1.29.0-0"
annotations:
  standin/versions: 1.1.2,1.2.0,1.2.1
  standin/app-versions: 1.1.2,26.05,1.2.1
dependencies:
  - {name: slurm-operator-crds, version: 1.2.1, repository: "file://../slinky-crds", condition: crds.enabled}
