---
galaxy_info:
  author: The slipway.slurm maintainers
  description: Move a running Slurm cluster to the described versions
  license: Apache-2.0
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
