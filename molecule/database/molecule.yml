---
scenario:
  name: database
