#!/usr/bin/python

DOCUMENTATION = r"""
module: secret
short_description: Set, generate or copy the keys of a Secret without showing them
version_added: 0.1.0
description:
  - Sets the keys that it is given, and leaves all other keys alone. No value, and no hash of one, shows anywhere.
  - A generated key is made once and never again, even when several runs start at the same moment.
options:
  name:
    description: The Secret's name.
    type: str
    required: true
  namespace:
    description: The Secret's namespace.
    type: str
    required: true
  string_data:
    description: Keys with their values as plain text. Quote a value that YAML would take for a number or a boolean.
    type: dict
    default: {}
  data:
    description: Keys with their values in base64.
    type: dict
    default: {}
  generate:
    description:
      - Keys to fill with a random value where they are missing.
      - Each is a dictionary with an optional C(length), by default 32, and C(alphabet), by default letters and digits.
    type: dict
    default: {}
  copy:
    description:
      - Keys to keep equal to a key of another Secret.
      - Each is a dictionary with that Secret's C(name) and C(key), and its C(namespace) if that differs.
    type: dict
    default: {}
  type:
    description: The type of a new Secret. An existing one must have it, unless it is V(Opaque).
    type: str
    default: Opaque
  immutable:
    description: Have Kubernetes refuse every later change to the keys.
    type: bool
    default: false
  labels:
    description: Labels to set. Others are left alone.
    type: dict
    default: {}
  annotations:
    description: Annotations to set. Others are left alone.
    type: dict
    default: {}
  state:
    description: Whether the Secret should exist. Deleting one that holds a key or password must be named in O(allow).
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment:
  - slipway.slurm.connection
  - slipway.slurm.connection.attributes
  - slipway.slurm.connection.allow
"""

EXAMPLES = r"""
- name: Make Slurm's key once
  slipway.slurm.secret:
    name: research-auth-slurm
    namespace: research
    generate:
      slurm.key: {length: 1024}
    immutable: true

- name: Pair a user name with the password that a database operator made
  slipway.slurm.secret:
    name: accounting-login
    namespace: research
    string_data:
      username: slurm
    copy:
      password: {name: moco-accounting, key: WRITABLE_PASSWORD}
"""

RETURN = r"""
changes:
  description: Each object that changed or, in check mode, would change.
  returned: always
  type: list
  elements: dict
  sample:
    - action: update
      kind: Secret
      namespace: research
      name: accounting-login
      impact: disruptive
      detail: ""
findings:
  description: Each problem, with its C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.secret_options import secret_spec
from ..module_utils._ansible.task import RESOURCE_OPTIONS, Context, Outcome, Params, Task
from ..module_utils._resources.objects import plan_resources
from ..module_utils._resources.secret import plan_secret


def run(params: Params, context: Context) -> Outcome:
    spec = secret_spec(params)
    if params["state"] == "absent":
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": spec.name, "namespace": spec.namespace}}
        plan = plan_resources(context.kube, [secret], "absent")
    else:
        # Only an error could quote a value, and some values, such as a user's name, are innocent words elsewhere.
        plan = plan_secret(context.kube, spec, context.hidden_in_errors.add, alone=not context.check_mode)
    return Outcome(context.carry_out(plan, params["allow"]))


TASK = Task(
    argument_spec={
        **RESOURCE_OPTIONS,
        "name": {"type": "str", "required": True},
        "namespace": {"type": "str", "required": True},
        "string_data": {"type": "dict", "default": {}},
        "data": {"type": "dict", "default": {}},
        "generate": {"type": "dict", "default": {}},
        "copy": {"type": "dict", "default": {}},
        "type": {"type": "str", "default": "Opaque"},
        "immutable": {"type": "bool", "default": False},
        "labels": {"type": "dict", "default": {}},
        "annotations": {"type": "dict", "default": {}},
    },
    run=run,
    preload=("kubernetes",),
)

if __name__ == "__main__":
    TASK.main()
