apiVersion: v2
name: slurm
description: Stand-in for CoreWeave's slurm chart, 6.x and 7.x.
version: 7.5.0
annotations:
  standin/versions: 6.6.0,6.10.0,7.5.0,7.6.1
dependencies:
  - {name: library, version: 1.0.0, repository: "file://../sunk-library"}
