---
- name: Define the Slurm templates and workflows in AWX
  hosts: localhost
  gather_facts: false
  vars_files:
    - settings.yml
    - definitions/project.yml
    - definitions/credential_types.yml
    - definitions/templates.yml
    - definitions/workflows.yml
    - definitions/schedules.yml
  tasks:
    - name: Apply the definitions
      ansible.builtin.include_role:
        name: "{{ slurm_dispatch_role }}"
