apiVersion: v2
name: slurm
description: Stand-in for CoreWeave's slurm chart, 8.x.
version: 8.0.0
annotations:
  standin/versions: 8.0.0,8.1.0,8.1.1,8.2.0,8.3.0
dependencies:
  - {name: library, version: 1.0.0, repository: "file://../sunk-library"}
