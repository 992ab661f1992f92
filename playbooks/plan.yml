---
- name: Say what a run would change in the Slurm clusters
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Plan, and report whatever comes of it
      # Ansible runs no `always` section for an unreachable host, and would write no report if all were.
      ignore_unreachable: true
      block:
        - name: Check that clusters agree on their shared operator
          ansible.builtin.include_tasks: tasks/conflicts.yml
          when: ansible_play_hosts_all | length > 1

        - name: Plan
          slipway.slurm.plan:
            description: "{{ lookup('slipway.slurm.description') }}"
            inventory_name: "{{ inventory_hostname }}"
            fail_on_drift: "{{ slipway_fail_on_drift | default(omit) }}"
          register: plan_result

        - name: Hand the plan on to a workflow's later jobs
          ansible.builtin.set_stats:
            data:
              slipway_plans: "{{ {inventory_hostname: plan_result.fingerprint} }}"
          when: plan_result is reachable
      always:
        - name: Write the fleet's reports  # noqa: run-once[task]
          slipway.slurm.report:
            name: plan
            clusters: "{{ lookup('slipway.slurm.results', 'conflicts_result', 'plan_result') }}"
            dest: "{{ slipway_output_dir | default(slipway_defaults.output_dir) | default(omit) }}"
          run_once: true

    - name: Fail for a host that could not be reached
      ansible.builtin.fail:
        msg: "{{ plan_result.msg }}"
      when: plan_result is unreachable
