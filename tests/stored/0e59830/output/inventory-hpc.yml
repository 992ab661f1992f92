---
slurm_clusters:
  hosts:
    hpc:
      ansible_connection: local
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
