apiVersion: v2
name: sunk-self-service
description: Stand-in for what CoreWeave installs so that a SunkCluster can be created.
version: 1.0.0
annotations:
  standin/versions: 1.0.0
dependencies:
  - {name: sunk, version: 8.0.0, repository: "file://../sunk", condition: sunk.enabled}
