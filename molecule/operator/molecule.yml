---
scenario:
  name: operator
  test_sequence: [check, converge, idempotence, verify]
