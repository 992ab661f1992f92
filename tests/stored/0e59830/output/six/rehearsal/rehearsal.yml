format: 1
backup: 20270102T161307Z-backup
before:
  platform: sunk
  version: '6.10.0'
  name: six
  namespace: six
  nodes:
  - name: cpu
    count: 1
  partitions:
  - name: main
    default: true
  - name: repair
  - name: old
  identity:
    ldap:
      uri:
      - ldaps://ldap.sandbox.test
      base: ou=rfc2307,dc=sandbox,dc=test
      bind_dn: cn=reader,dc=sandbox,dc=test
      bind_password: (hidden)
    ca: |
      -----BEGIN CERTIFICATE-----
      MIIBPDCB4qADAgECAhR/Oe9OEJPo01IK8RWP2eEUeIKqLjAKBggqhkjOPQQDAjAV
      MRMwEQYDVQQDDApTYW5kYm94IENBMB4XDTI2MTIwMzE2MTExOVoXDTM2MTIzMDE2
      MTExOVowFTETMBEGA1UEAwwKU2FuZGJveCBDQTBZMBMGByqGSM49AgEGCCqGSM49
      AwEHA0IABNZ8IyZxqg5iW9LZZ64P9VgbKq9OrMposwus1GRWunsK8MWdKfG3aVqT
      d7Tn7MCYLvj0zpNyKQeNyFKe0CM+yTajEDAOMAwGA1UdEwQFMAMBAf8wCgYIKoZI
      zj0EAwIDSQAwRgIhAMlpMhHIpm5EC0gGYudWWtBc2/wPJLSZFlDpR6KKDOzmAiEA
      18JjbPS38clIrwO3bbF7jRvOekGSZKP6P0IbTt00N9E=
      -----END CERTIFICATE-----
  login:
    groups:
    - name: slurm-users
      user_pods: false
after:
  platform: sunk
  version: '8.0.0'
  name: six
  namespace: six
  nodes:
  - name: cpu
    count: 1
  partitions:
  - name: main
    default: true
  - name: repair
  - name: old
  identity:
    ldap:
      uri:
      - ldap://ldap.sandbox.test
      base: ou=rfc2307,dc=sandbox,dc=test
      bind_dn: cn=reader,dc=sandbox,dc=test
      bind_password: (hidden)
      start_tls: false
    provision_users: false
  login:
    groups:
    - name: slurm-users
      user_pods: false
  upgrade:
    verify: false
  migrate:
    stop_after: rebuild
  allow:
  - node-capacity
  - cgroup-v1
  - cleartext-ldap
  - back-loses-work:six
  timeout: 400
