---
galaxy_info:
  author: The slipway.slurm maintainers
  description: Set up a Slurm cluster's accounting database
  license: Apache-2.0
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
