---
- name: Verify
  hosts: slurm_clusters
  gather_facts: false
  tasks:
    - name: Ask sshd whom it admits
      ansible.builtin.command: kubectl exec -n mol deploy/mol-login-slinky -c login -- sshd -T
      register: answer
      changed_when: false
      failed_when: answer.stdout is not search('allowgroups slurm-users', ignorecase=true)
