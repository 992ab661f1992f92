---
galaxy_info:
  author: The slipway.slurm maintainers
  description: Back up a Slurm cluster, or restore it
  license: Apache-2.0
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
