---
- name: Verify the Slurm clusters
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Verify, and report whatever comes of it
      # Ansible runs no `always` section for an unreachable host, and would write no report if all were.
      ignore_unreachable: true
      block:
        - name: Verify the cluster
          ansible.builtin.import_role:
            name: slipway.slurm.verify
            # The module checks the same variables, and its refusal reaches the report.
            rolespec_validate: false
      always:
        - name: Write the fleet's reports  # noqa: run-once[task]
          slipway.slurm.report:
            clusters: "{{ lookup('slipway.slurm.results', 'verify_result') }}"
            dest: "{{ slipway_output_dir | default(slipway_defaults.output_dir) | default(omit) }}"
          run_once: true

    - name: Fail for a host that could not be reached
      ansible.builtin.fail:
        msg: "{{ verify_result.msg }}"
      when: verify_result is unreachable
