apiVersion: v2
name: moco
description: Stand-in for the chart of MOCO, the MySQL operator.
version: 0.25.0
annotations:
  standin/versions: 0.25.0
  standin/real-crds: moco/*.yaml
