---
- name: Check the description against Kubernetes
  slipway.slurm.preflight:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: preflight_result
