---
# A failure is rescued, so that the cluster stays in the play for the report. The playbook's last task fails for it.
# The modules check the variables that the roles' argument specs name, and their refusals reach the report.
- name: Take the cluster through its stages
  block:
    - name: Count the cluster as failed until its stages end
      ansible.builtin.set_fact:
        turn_result: {failed: true, msg: "The host left the play in a hook, by end_host or by being unreachable."}

    - name: Run the hook before_site
      ansible.builtin.include_tasks: "{{ wave_result.hooks.before_site }}"
      when: wave_result.hooks.before_site is defined

    # Only now, since an earlier wave may have moved a shared operator.
    - name: Ask whether the cluster needs create, upgrade or migrate
      slipway.slurm.run_info:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
      register: run_result
      ignore_unreachable: true

    - name: Stop if the host was lost
      ansible.builtin.fail:
        msg: The host that runs the modules cannot be reached.
      when: run_result is unreachable

    - name: Run the hook before that stage
      ansible.builtin.include_tasks: "{{ wave_result.hooks['before_' ~ run_result.run] }}"
      when: wave_result.hooks['before_' ~ run_result.run] is defined

    - name: Create, upgrade or migrate
      ansible.builtin.include_role:
        name: "slipway.slurm.{{ site_roles[run_result.run] }}"
        rolespec_validate: false
        apply: {ignore_unreachable: true}
      vars:
        site_roles: {create: cluster, upgrade: upgrade, migrate: migrate}

    - name: Stop if the host was lost
      ansible.builtin.fail:
        msg: The host that runs the modules cannot be reached.
      when: cluster_result is unreachable or upgrade_result is unreachable or migrate_result is unreachable

    - name: Run the hook after that stage
      ansible.builtin.include_tasks: "{{ wave_result.hooks['after_' ~ run_result.run] }}"
      when: wave_result.hooks['after_' ~ run_result.run] is defined

    - name: Converge the accounts
      when: slipway_accounts is defined or slipway_defaults.accounts is defined
      block:
        - name: Run the hook before_accounts
          ansible.builtin.include_tasks: "{{ wave_result.hooks.before_accounts }}"
          when: wave_result.hooks.before_accounts is defined

        - name: Use the role accounts
          ansible.builtin.include_role:
            name: slipway.slurm.accounts
            rolespec_validate: false
            apply: {ignore_unreachable: true}

        - name: Stop if the host was lost
          ansible.builtin.fail:
            msg: The host that runs the modules cannot be reached.
          when: accounts_result is unreachable

        - name: Run the hook after_accounts
          ansible.builtin.include_tasks: "{{ wave_result.hooks.after_accounts }}"
          when: wave_result.hooks.after_accounts is defined

    - name: Verify, unless check mode has left the cluster as it was
      when: not ansible_check_mode
      block:
        - name: Run the hook before_verify
          ansible.builtin.include_tasks: "{{ wave_result.hooks.before_verify }}"
          when: wave_result.hooks.before_verify is defined

        - name: Use the role verify
          ansible.builtin.include_role:
            name: slipway.slurm.verify
            rolespec_validate: false
            apply: {ignore_unreachable: true}

        - name: Stop if the host was lost
          ansible.builtin.fail:
            msg: The host that runs the modules cannot be reached.
          when: verify_result is unreachable

        - name: Run the hook after_verify
          ansible.builtin.include_tasks: "{{ wave_result.hooks.after_verify }}"
          when: wave_result.hooks.after_verify is defined

    - name: Run the hook after_site
      ansible.builtin.include_tasks: "{{ wave_result.hooks.after_site }}"
      when: wave_result.hooks.after_site is defined

    - name: Count the cluster as done
      ansible.builtin.set_fact:
        turn_result: {failed: false}
  rescue:
    # Without the task's own message, which a hook may have hidden with no_log.
    - name: Keep the failure for the report
      ansible.builtin.set_fact:
        turn_result:
          failed: true
          msg: The task '{{ ansible_failed_task.name | default("") }}' failed.

    - name: Run the hook on_failure
      when: wave_result.hooks.on_failure is defined
      block:
        - name: Include its tasks
          ansible.builtin.include_tasks: "{{ wave_result.hooks.on_failure }}"
      rescue:
        - name: Go on to the report
          ansible.builtin.debug:
            msg: The hook on_failure has failed too.
