---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Have sudo read the rules
      ansible.builtin.command: kubectl exec -n mol deploy/mol-login-slinky -c login -- cvtsudoers --output-format=json /etc/sudoers
      register: answer
      changed_when: false
      failed_when: answer.stdout is not search('hpc-admins')
