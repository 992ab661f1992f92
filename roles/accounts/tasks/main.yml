---
- name: Converge the accounts, users and QoS
  slipway.slurm.accounts:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  when: slipway_accounts is defined or slipway_defaults.accounts is defined
  register: accounts_result
