---
scenario:
  name: backup
  # Every run takes a new backup, so there is no idempotence to test.
  test_sequence: [prepare, check, converge, verify]
