DOCUMENTATION = r"""
module: directory_info
short_description: List the users and groups of an LDAP or SCIM directory, and name its faults
version_added: 0.1.0
description:
  - Reads every page of the directory, as a cluster would see it. A partial listing fails the task.
  - Warns of users without POSIX attributes, duplicate or reserved names and IDs, empty or missing login groups,
    members given as DNs and bad SSH keys.
  - Fails on a refused token or password, an untrusted certificate, or a server that cannot be reached.
  - Give one of O(ldap), O(scim) and O(description).
options:
  ldap:
    description: An LDAP directory, with the keys of C(slipway_identity.ldap).
    type: dict
    suboptions:
      uri:
        description: The servers, in the order in which to try them.
        type: list
        elements: str
        required: true
      base:
        description: The search base.
        type: str
        required: true
      user_base:
        description: A narrower base for users.
        type: str
      group_base:
        description: A narrower base for groups.
        type: str
      bind_dn:
        description: Who reads the directory. Without it, the bind is anonymous.
        type: str
      bind_password:
        description: Its password.
        type: raw
      start_tls:
        description: Use StartTLS on C(ldap://) servers. To turn it off, add V(cleartext-ldap) to O(allow).
        type: bool
        default: true
      schema:
        description: How the directory stores users and groups.
        type: str
        choices: [rfc2307, rfc2307bis, ad]
        default: rfc2307
      user_name_attribute:
        description: The attribute with the login name. Defaults to C(uid), or C(sAMAccountName) for V(ad).
        type: str
      ssh_key_attribute:
        description: The attribute with SSH public keys.
        type: str
        default: sshPublicKey
  scim:
    description: A SCIM directory with CoreWeave's POSIX attributes.
    type: dict
    suboptions:
      url:
        description: The base URL, which ends before C(/Users).
        type: str
        required: true
      token:
        description: The bearer token.
        type: raw
        required: true
  ca:
    description: The server's private CA, as PEM text. Without it, the CAs of the host that runs the module are trusted.
    type: str
  login_groups:
    description: The groups whose members may log in. Without any, every active user may.
    type: list
    elements: str
  resolver:
    description:
      - Whose reading of LDAP entries to follow. Defaults to V(sssd).
      - nsscache takes a member's name from the start of its DN, and Active Directory's IDs from the SID.
    type: str
    choices: [sssd, nsscache]
  allow:
    description: The hazards to accept, each as a finding's C(id).
    type: list
    elements: str
  description:
    description:
      - The C(slipway_*) variables of a cluster, keyed without that prefix, in place of all the options above.
      - Kubernetes is asked only if its identity section names a Secret.
    type: dict
  inventory_name:
    description: The inventory's name for that cluster, which is the default of its C(name).
    type: str
    default: ""
  timeout:
    description: Seconds that one answer may take. A connection may take 3.
    type: int
    default: 30
  retries:
    description: How often to try again after a broken connection, a busy server or a listing that changed meanwhile.
    type: int
    default: 3
attributes:
  check_mode:
    description: Reads as it always does, and changes nothing.
    support: full
  diff_mode:
    description: There is no change to show.
    support: N/A
requirements:
  - ldap3, for LDAP
  - scim2-client with its httpx2 extra, for SCIM
author:
  - The slipway.slurm maintainers
"""

EXAMPLES = r"""
- name: Check an LDAP directory
  slipway.slurm.directory_info:
    ldap:
      uri: [ldaps://ldap.example.org]
      base: dc=example,dc=org
      bind_dn: cn=reader,dc=example,dc=org
      bind_password: "{{ vault_ldap_password }}"
    ca: "{{ lookup('ansible.builtin.file', 'ldap-ca.crt') }}"
    login_groups: [slurm-users]
  register: directory

- name: Check the current host's directory
  slipway.slurm.directory_info:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
users:
  description:
    - Each Unix user, by name, with C(name), C(uid), C(gid), C(home), C(shell), C(active) and C(entry).
    - C(ssh_keys) counts the keys that sshd can use. C(entry) is the DN, or SCIM's userName.
  returned: success
  type: list
  elements: dict
groups:
  description: Each group, by name, with C(name), C(gid) and C(members). C(gid) is null if it is no Unix group.
  returned: success
  type: list
  elements: dict
admitted:
  description: The names of the users who may log in.
  returned: success
  type: list
  elements: str
  sample: [alice, bob]
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.task import Context, Outcome, Params, Task
from ..module_utils._core.plan import Plan
from ..module_utils._features.identity import info
from ..module_utils._features.identity.client import ReadOptions

_LDAP = {
    "uri": {"type": "list", "elements": "str", "required": True},
    "base": {"type": "str", "required": True},
    **{name: {"type": "str"} for name in ("user_base", "group_base", "bind_dn", "user_name_attribute")},
    # Raw, so that a password that YAML has read as a number is refused and not spelt anew.
    "bind_password": {"type": "raw", "no_log": True},
    "start_tls": {"type": "bool", "default": True},
    "schema": {"type": "str", "choices": ["rfc2307", "rfc2307bis", "ad"], "default": "rfc2307"},
    "ssh_key_attribute": {"type": "str", "default": "sshPublicKey", "no_log": False},
}
_SCIM = {"url": {"type": "str", "required": True}, "token": {"type": "raw", "required": True, "no_log": True}}
_SOURCES = ("ldap", "scim", "description")


def run(params: Params, context: Context) -> Outcome:
    if params["description"] is None:
        question = info.of_options(params)
    else:
        question = info.of_description(context, params["description"], params["inventory_name"])
    findings, values = info.answer(question, ReadOptions(params["timeout"], params["retries"], context.clock))
    return Outcome(Plan(findings=findings), values)


TASK = Task(
    argument_spec={
        "ldap": {"type": "dict", "options": _LDAP},
        "scim": {"type": "dict", "options": _SCIM},
        "ca": {"type": "str"},
        "login_groups": {"type": "list", "elements": "str"},
        "resolver": {"type": "str", "choices": ["sssd", "nsscache"]},
        "allow": {"type": "list", "elements": "str"},
        "description": {"type": "dict"},
        "inventory_name": {"type": "str", "default": ""},
        "timeout": {"type": "int", "default": 30},
        "retries": {"type": "int", "default": 3},
    },
    run=run,
    rules={
        "required_one_of": [_SOURCES],
        "mutually_exclusive": [
            _SOURCES,
            *(("description", name) for name in ("ca", "login_groups", "resolver", "allow")),
        ],
    },
)

if __name__ == "__main__":
    TASK.main()
