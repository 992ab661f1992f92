---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Ask slurmdbd for its settings
      ansible.builtin.command: kubectl exec -n mol mol-controller-0 -c slurmctld -- sacctmgr show config
      register: answer
      changed_when: false
      failed_when: answer.stdout is not search('PurgeJobAfter += 7 months')

    - name: See that the workers were left alone
      ansible.builtin.command: kubectl exec -n mol mol-controller-0 -c slurmctld -- sinfo -h -o %N
      register: answer
      changed_when: false
      failed_when: answer.stdout != 'cpu-0'
