---
- name: Bring the Slurm clusters to their descriptions, wave by wave
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  # A wave must end before the next one starts.
  strategy: ansible.builtin.linear
  tasks:
    - name: Forget what an earlier play has registered
      ansible.builtin.set_fact:
        run_result: &none {skipped: true}
        cluster_result: *none
        upgrade_result: *none
        migrate_result: *none
        accounts_result: *none
        verify_result: *none
        turn_result: *none

    # The fleet's order reports the failure, and stops every cluster.
    - name: Check the description and find the hooks  # noqa: ignore-errors
      slipway.slurm.wave_info:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        folders: "{{ [inventory_dir | default('.', true)] }}"
      register: wave_result
      ignore_errors: true

    - name: Ask what each cluster wants of its operator
      ansible.builtin.import_tasks: tasks/operator_info.yml

    - name: Order the fleet
      ansible.builtin.import_tasks: tasks/order.yml

    - name: Run the waves one after another
      ansible.builtin.include_tasks: tasks/wave.yml
      loop: "{{ fleet_result.waves }}"
      loop_control:
        loop_var: site_wave

    - name: Write the fleet's reports  # noqa: run-once[task]
      slipway.slurm.report:
        name: site
        clusters: >-
          {{ lookup('slipway.slurm.results', 'fleet_result', 'run_result', 'cluster_result', 'upgrade_result',
                    'migrate_result', 'accounts_result', 'verify_result', 'turn_result') }}
        dest: "{{ slipway_output_dir | default(slipway_defaults.output_dir) | default(omit) }}"
      run_once: true

    - name: Fail for a cluster that failed or was refused
      ansible.builtin.fail:
        msg: "{{ turn_result.msg | default(fleet_result.by_host[inventory_hostname].msg) }}"
      when: turn_result is failed or fleet_result.by_host[inventory_hostname].msg is defined
