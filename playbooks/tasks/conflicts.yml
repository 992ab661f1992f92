---
- name: Ask what each cluster wants of its operator
  ansible.builtin.import_tasks: operator_info.yml

- name: Compare the answers  # noqa: run-once[task]
  slipway.slurm.fleet:
    operators: "{{ lookup('slipway.slurm.results', 'wishes_result') }}"
  register: conflicts_result
  run_once: true

- name: Refuse clusters that disagree on a shared operator
  ansible.builtin.fail:
    msg: "{{ conflicts_result.by_host[inventory_hostname].msg }}"
  when: inventory_hostname in conflicts_result.by_host
