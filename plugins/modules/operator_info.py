DOCUMENTATION = r"""
module: operator_info
short_description: Say which operator a Slurm cluster uses, and what it wants of it
version_added: 0.1.0
description:
  - M(slipway.slurm.fleet) compares the answers of the clusters that share a Kubernetes cluster.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Ask what the cluster wants of its operator
  slipway.slurm.operator_info:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
  register: wishes_result
"""

RETURN = r"""
uses:
  description:
    - C(operator) names the platform and the Kubernetes cluster.
    - C(wishes) has, for each release that the description manages, its version, namespace and digests of its values.
    - C(pending) says whether a run would install or change one of them.
  returned: success
  type: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task
from ..module_utils._features.fleet.operator_requirements import operator_requirements


def run(params: Params, context: Context, description: Description) -> Outcome:
    return Outcome(values={"uses": operator_requirements(context, description)})


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
