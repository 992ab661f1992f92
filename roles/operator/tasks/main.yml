---
- name: Converge the CRDs and the operator
  slipway.slurm.cluster:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    part: operator
  register: operator_result
