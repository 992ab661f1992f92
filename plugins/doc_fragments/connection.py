"""Documentation that all modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - Path of a kubeconfig file on the host that runs the module, or its content as a dictionary.
      - Defaults to E(K8S_AUTH_KUBECONFIG). Without O(host), E(KUBECONFIG), C(~/.kube/config) and the pod's service
        account follow, in that order.
    type: raw
  context:
    description: The kubeconfig context to use. Defaults to E(K8S_AUTH_CONTEXT), then to the current one.
    type: str
  host:
    description: URL of the API server. Defaults to E(K8S_AUTH_HOST).
    type: str
  api_key:
    description: Bearer token. Defaults to E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description: Path of the CA certificates that vouch for the API server. Defaults to E(K8S_AUTH_SSL_CA_CERT).
    type: str
    aliases: [ssl_ca_cert]
  client_cert:
    description: Path of a client certificate. Defaults to E(K8S_AUTH_CERT_FILE).
    type: str
    aliases: [cert_file]
  client_key:
    description: Path of the client certificate's key. Defaults to E(K8S_AUTH_KEY_FILE).
    type: str
    aliases: [key_file]
  validate_certs:
    description: Whether to verify the API server's certificate. Defaults to E(K8S_AUTH_VERIFY_SSL), then to the kubeconfig.
    type: bool
    aliases: [verify_ssl]
  proxy:
    description: URL of an HTTP proxy. Defaults to E(K8S_AUTH_PROXY), then to the kubeconfig, then to E(HTTPS_PROXY).
    type: str
  no_proxy:
    description: Comma-separated hosts, domains and networks to reach directly. Defaults to E(K8S_AUTH_NO_PROXY), then to E(NO_PROXY).
    type: str
  impersonate_user:
    description: User to act as. Defaults to E(K8S_AUTH_IMPERSONATE_USER).
    type: str
  impersonate_groups:
    description: Groups to act as. Defaults to E(K8S_AUTH_IMPERSONATE_GROUPS).
    type: list
    elements: str
requirements:
  - kubernetes >= 31.0.0
  - PyYAML
"""  # noqa: E501

    ATTRIBUTES = r"""
options: {}
author:
  - The slipway.slurm maintainers
attributes:
  check_mode:
    description: Says what would change, and persists nothing.
    support: full
  diff_mode:
    description: Shows each changed object before and after, with no secret value.
    support: full
"""

    ALLOW = r"""
options:
  allow:
    description:
      - The hazards to accept, each as a finding's C(id) or C(id:Kind/name).
      - A hazard that destroys data must name its object. A refusal gives the entry to add.
    type: list
    elements: str
    default: []
"""

    MANIFESTS = r"""
options:
  src:
    description: YAML or JSON files on the controller, or folders of them. They are not templated.
    type: list
    elements: str
  force:
    description: Take over fields that another manager owns. Without it, a conflict fails and names the owner.
    type: bool
    default: false
  state:
    description: Whether they should exist.
    type: str
    choices: [present, absent]
    default: present
"""
