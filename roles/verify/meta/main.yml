---
galaxy_info:
  author: The slipway.slurm maintainers
  description: Prove that a Slurm cluster works, as its users would
  license: Apache-2.0
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
