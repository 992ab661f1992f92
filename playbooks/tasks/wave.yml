---
- name: Run the clusters of this wave
  ansible.builtin.include_tasks: cluster.yml
  when: inventory_hostname in fleet_result.due

- name: See how the wave has ended
  ansible.builtin.import_tasks: order.yml
