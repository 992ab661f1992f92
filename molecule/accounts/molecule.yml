---
scenario:
  name: accounts
