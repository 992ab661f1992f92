---
galaxy_info:
  author: The slipway.slurm maintainers
  description: Install the CRDs and the operator that Slurm clusters share
  license: Apache-2.0
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
