---
- name: Prepare the rehearsal of the Slurm clusters' migrations
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  tasks:
    - name: Copy a backup without its keys, and write the descriptions
      slipway.slurm.rehearsal:
        description: "{{ lookup('slipway.slurm.description') }}"
        inventory_name: "{{ inventory_hostname }}"
        backup: "{{ slipway_restore_from | default('latest') }}"
      register: rehearsal_result

    - name: Say how to run it
      ansible.builtin.debug:
        msg: "python -m sandbox rehearse {{ rehearsal_result.folder | quote }}"
