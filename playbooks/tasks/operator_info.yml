---
# What stops this task stops the cluster's own too, which reports it.
- name: Ask what the cluster wants of its operator  # noqa: ignore-errors
  slipway.slurm.operator_info:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: wishes_result
  when: ansible_play_hosts_all | length > 1
  ignore_errors: true
  ignore_unreachable: true
