---
galaxy_info:
  author: The slipway.slurm maintainers
  description: Connect a Slurm cluster to its user directory
  license: Apache-2.0
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
