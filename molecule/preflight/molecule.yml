---
scenario:
  name: preflight
  test_sequence: [check, converge, idempotence, verify]
