"""Documentation of the option that names a Helm chart."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  chart:
    description: The Helm chart. It needs the program C(helm), 3.13 or later, where the module runs.
    type: dict
    suboptions:
      ref:
        description:
          - An C(oci://) address, a name in O(chart.repository), the URL of a C(.tgz), or a folder or C(.tgz) file.
          - A path is looked for on the controller first.
        type: str
        required: true
      version:
        description: One exact version. Required for a registry or a repository, and checked for any other chart.
        type: str
        default: ""
      repository:
        description: URL of a chart repository, or the C(oci://) address above the chart.
        type: str
        default: ""
      username:
        description: Login to the registry or repository.
        type: str
        default: ""
      password:
        description: Password or token for O(chart.username).
        type: str
      ca_file:
        description: Path of the CA certificates that vouch for the registry or repository.
        type: str
        default: ""
      plain_http:
        description: Reach an OCI registry without TLS.
        type: bool
        default: false
"""
