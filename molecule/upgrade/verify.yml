---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Read the images that slurmdbd and the worker run
      ansible.builtin.command: >-
        kubectl get pods -n mol mol-accounting-0 mol-worker-cpu-0 -o jsonpath={.items[*].spec.containers[0].image}
      register: answer
      changed_when: false
      failed_when: answer.stdout.split() != ['sandbox.local/slurm:26.05'] * 2

    - name: Run a job
      ansible.builtin.command:
        cmd: kubectl exec -n mol mol-controller-0 -c slurmctld -- srun --chdir=/tmp hostname
      register: answer
      changed_when: false
      failed_when: answer.stdout != 'cpu-0'
