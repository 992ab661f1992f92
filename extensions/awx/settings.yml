---
# The organization must exist.
slurm_organization: Default
# The repository whose root holds this folder's files, and your inventory's path in it.
slurm_project_url: https://git.example.org/hpc/slurm.git
slurm_inventory_path: inventory/hosts.yml
# Where you pushed the image that execution-environment.yml builds.
slurm_image: images.example.org/hpc/slipway-slurm:0.2.0
# The names of the credentials that every job gets: one for Kubernetes, and at most one of each other type.
slurm_credentials: []
# For Ansible Automation Platform 2.5 and later: infra.aap_configuration.dispatch.
slurm_dispatch_role: infra.controller_configuration.dispatch
