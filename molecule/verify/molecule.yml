---
scenario:
  name: verify
