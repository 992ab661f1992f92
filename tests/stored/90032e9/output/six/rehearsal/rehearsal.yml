format: 1
backup: 20270102T162044Z-backup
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
      MIIBPDCB4qADAgECAhQn3qZ9ZLfwjSnmBCySrgmjB03y5jAKBggqhkjOPQQDAjAV
      MRMwEQYDVQQDDApTYW5kYm94IENBMB4XDTI2MTIwMzE2MjAxMVoXDTM2MTIzMDE2
      MjAxMVowFTETMBEGA1UEAwwKU2FuZGJveCBDQTBZMBMGByqGSM49AgEGCCqGSM49
      AwEHA0IABNQ3cC6dM5RSlza9cLAyV9LcmSBKQNBNt9lXi68SGk5Jd9WXizi2Wbp7
      oumXXawlGSG0WS3RXpeBVqWmgI4sMkijEDAOMAwGA1UdEwQFMAMBAf8wCgYIKoZI
      zj0EAwIDSQAwRgIhAMqW9b8N6ZUv68AualyQUbubPHizGi6CnXn7BV/il328AiEA
      9HxGKh6NQfMaVR5l2+b771L1wTeYZlJ1JtwmvRwICgY=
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
