---
- name: Converge the cluster and wait until Slurm works
  slipway.slurm.cluster:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: cluster_result
