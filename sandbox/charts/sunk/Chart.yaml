apiVersion: v2
name: sunk
description: Stand-in for CoreWeave's sunk chart.
version: 8.0.0
annotations:
  standin/versions: 6.6.0,6.10.0,7.5.0,7.6.1,8.0.0,8.1.0,8.1.1,8.2.0,8.3.0
dependencies:
  - {name: moco, version: 0.25.0, repository: "file://../moco", condition: moco.enabled}
