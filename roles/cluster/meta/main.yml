---
galaxy_info:
  author: The slipway.slurm maintainers
  description: Create a Slurm cluster, or bring one to its description
  license: Apache-2.0
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
