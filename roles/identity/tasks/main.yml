---
- name: Converge the identity settings
  slipway.slurm.cluster:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    part: identity
  register: identity_result
