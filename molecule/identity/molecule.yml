---
scenario:
  name: identity
