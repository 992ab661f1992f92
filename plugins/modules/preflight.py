DOCUMENTATION = r"""
module: preflight
short_description: Check that a Slurm cluster could be brought to its description
version_added: 0.1.0
description:
  - Checks the description, the Kubernetes version, permissions, storage classes, named Secrets and their keys,
    claims, node capacity, version skew and the admission of privileged workers.
  - Changes nothing, and fails if anything would stop M(slipway.slurm.cluster).
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Check the current host's cluster
  slipway.slurm.preflight:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task
from ..module_utils._core.plan import Plan
from ..module_utils._engine.gate import allowed
from ..module_utils._features.create.planning import plan_cluster


def run(params: Params, context: Context, description: Description) -> Outcome:
    findings = plan_cluster(context, description, thorough=True).whole.findings
    return Outcome(Plan(findings=tuple(allowed(description, findings))))


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
