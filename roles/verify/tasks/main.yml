---
# Ansible prints the whole result of a task that fails, and this one names every node. So the next task fails instead.
- name: Run the checks
  slipway.slurm.verify:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: verify_result
  failed_when: verify_result.checks is undefined

- name: Fail if a check did
  ansible.builtin.fail:
    msg: "{{ verify_result.msg }}"
  when: verify_result.checks is defined and verify_result.msg is defined
