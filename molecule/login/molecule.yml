---
scenario:
  name: login
