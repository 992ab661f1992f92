DOCUMENTATION = r"""
module: rotate
short_description: Replace a Slurm cluster's credentials
version_added: 0.1.0
description:
  - Says what each credential's change breaks, replaces it wherever it is kept, and restarts what reads it.
  - The new value is the description's. Where that gives none, the database password and the JWT key get a random one.
  - A run that was killed goes on where it stopped.
options:
  credentials:
    description: What to replace, from V(database_password), V(jwt_key), V(scim_token) and V(ldap_password).
    type: list
    elements: str
    required: true
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Replace the accounting database's password
  slipway.slurm.rotate:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    credentials: [database_password]
"""

RETURN = r"""
changes:
  description: Each change, with C(action), C(kind), C(namespace), C(name), C(impact) and C(detail).
  returned: always
  type: list
  elements: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Operation, Params, described_task
from ..module_utils._features.rotate.operation import rotate


def run(params: Params, context: Context, description: Description) -> Operation:
    return rotate(context, description, [name.strip() for name in params["credentials"]])


TASK = described_task(run, {"credentials": {"type": "list", "elements": "str", "required": True}})

if __name__ == "__main__":
    TASK.main()
