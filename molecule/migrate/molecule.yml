---
scenario:
  name: migrate
# The role has nothing to do on the cluster that the other scenarios share.
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory.yml
