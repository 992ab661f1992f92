---
- name: Back up the cluster
  slipway.slurm.backup:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: backup_result
