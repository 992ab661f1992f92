---
scenario:
  name: cluster
  test_sequence: [check, converge, idempotence, verify]
