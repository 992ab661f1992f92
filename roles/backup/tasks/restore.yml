---
- name: Restore the cluster
  slipway.slurm.restore:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    backup: "{{ slipway_restore_from | default('') }}"
    confirm: "{{ slipway_confirm | default([]) }}"
  register: backup_restore_result
