---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Ask Slurm what alice may use
      ansible.builtin.command: >-
        kubectl exec -n mol mol-controller-0 -c slurmctld --
        sacctmgr --noheader --parsable2 show associations user=alice format=Account,QOS
      register: answer
      changed_when: false
      failed_when: answer.stdout != 'physics|short'
