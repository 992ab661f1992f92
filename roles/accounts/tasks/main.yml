---
- name: Converge the accounts, users and QoS
  slipway.slurm.accounts:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  when:
    - lookup('slipway.slurm.check_names')
    - slipway_accounts is defined or slipway_defaults.accounts is defined
  register: accounts_result
