---
requires_ansible: ">=2.16.0"
action_groups:
  slurm:
    - adopt
    - accounts
    - backup
    - cluster
    - cluster_info
    - crd
    - destroy
    - drain
    - operator_info
    - migrate
    - plan
    - run_info
    - rotate
    - directory_info
    - preflight
    - release
    - release_jobs
    - resources
    - restore
    - secret
    - sunk_cluster
    - upgrade
    - verify
    - wait
