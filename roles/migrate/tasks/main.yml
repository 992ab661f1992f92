---
- name: Migrate phase by phase, and verify each
  slipway.slurm.migrate:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    action: "{{ slipway_migrate_action | default('forward', true) }}"
    confirm: "{{ slipway_confirm | default([]) }}"
  register: migrate_result
