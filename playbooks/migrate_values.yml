---
- name: Convert SUNK 7.x values to 8.x
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Convert the values and write the report
      slipway.slurm.migrate_values:
        src: "{{ slipway_values_src | default([]) }}"
        dest: "{{ slipway_output_dir | default(omit) }}"
        target: "{{ slipway_values_target | default(omit) }}"
        release: "{{ slipway_values_release | default(omit) }}"
        namespace: "{{ slipway_values_namespace | default(omit) }}"
        login_groups: "{{ slipway_values_login_groups | default(omit) }}"
        keep_behaviour: "{{ slipway_values_keep_behaviour | default(omit) }}"
        chart: "{{ slipway_values_chart | default(omit) }}"
        major: "{{ slipway_values_major | default(omit) }}"
        key: "{{ slipway_values_key | default(omit) }}"
      when: lookup('slipway.slurm.check_names')
      register: slipway_values_result

    - name: Say where the results are
      ansible.builtin.debug:
        msg: "Read {{ slipway_values_result.report_file }} before you use {{ slipway_values_result.values_file }}."
      when: not ansible_check_mode
