operator:
  replicas: 1
priorityClass: {enabled: true, value: 1000000000}
moco: {enabled: true}
nvidia-device-plugin: {enabled: false}
standin:
  # Whether the 8.x operator takes over a 7.x claim, MySQLCluster and JWT key. What the original does is not public.
  adopt: false
