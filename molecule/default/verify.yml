---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Run a job
      ansible.builtin.command:
        cmd: kubectl exec -n mol mol-controller-0 -c slurmctld -- srun --chdir=/tmp hostname
      register: answer
      changed_when: false
      failed_when: answer.stdout != 'cpu-0'
