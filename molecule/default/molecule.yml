---
scenario:
  name: default
  test_sequence: [check, converge, idempotence, verify]
