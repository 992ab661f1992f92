---
- name: Converge the accounts, users and QoS
  slipway.slurm.accounts:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  # The lookup fails where a misspelt name is why the task would be skipped.
  when: slipway_accounts is defined or slipway_defaults.accounts is defined or not lookup('slipway.slurm.check_names')
  register: accounts_result
