---
- name: Take the clusters whose turn it is
  ansible.builtin.include_tasks: turn.yml
  when: inventory_hostname in fleet_result.due

- name: See how the wave has ended
  ansible.builtin.import_tasks: order.yml
