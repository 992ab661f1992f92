---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: See that the operator has built the cluster, and the old state is kept
      ansible.builtin.command: kubectl get -n old slurmcluster/old pvc/old-slurmctld-state
      changed_when: false

    - name: Run a job
      ansible.builtin.command:
        cmd: kubectl exec -n old deploy/old-controller -c slurmctld -- srun --chdir=/tmp hostname
      register: answer
      changed_when: false
      failed_when: answer.stdout != 'old-cpu-000-001'

    - name: Free the sandbox for the other scenarios
      ansible.builtin.command: kubectl delete namespace old --wait=false
      changed_when: true
