---
- name: Back up, upgrade in stages, and verify
  slipway.slurm.upgrade:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: upgrade_result
