---
# Scenarios run inside the sandbox: python -m sandbox exec molecule test -s NAME
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/molecule/inventory.yml
  env:
    ANSIBLE_COLLECTIONS_PATH: ${ANSIBLE_COLLECTIONS_PATH:-.collections}
  playbooks:
    prepare: ../prepare.yml
scenario:
  test_sequence: [prepare, check, converge, idempotence, verify]
