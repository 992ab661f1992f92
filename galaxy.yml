---
namespace: slipway
name: slurm
version: 0.2.0
readme: README.md
authors:
  - The slipway.slurm maintainers
description: Create and change Slurm clusters on Kubernetes, with SchedMD Slinky or CoreWeave SUNK, without losing a job.
license:
  - Apache-2.0
tags: [infrastructure, kubernetes, slurm, hpc, helm]
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - benchmarks
  - build
  - molecule
  - pyproject.toml
  - requirements-dev.txt
  - sandbox
  - slipway-out
  - tests
