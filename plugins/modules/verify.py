DOCUMENTATION = r"""
module: verify
short_description: Prove that a Slurm cluster works, as its users would
version_added: 0.1.0
description:
  - Checks the cluster's Kubernetes objects, asks Slurm about its nodes and partitions, and runs jobs as a user.
  - The description's section C(verify) selects the checks, and C(docs/verify.md) lists them.
  - Fails if a check fails or cannot run, and returns every check's result all the same.
  - Leaves no job and no file behind. Probe jobs stay in the accounting records, under the name C(slipway-verify).
  - Check mode runs the read-only level, which submits nothing.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
seealso:
  - module: slipway.slurm.report
"""

EXAMPLES = r"""
- name: Verify the current host's cluster
  slipway.slurm.verify:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"

- name: Look only at what Slurm says
  slipway.slurm.verify:
    description: "{{ lookup('slipway.slurm.description') | combine({'verify': {'checks': ['slurm']}}) }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
checks:
  description:
    - Each selected check, with C(name), C(area), C(title), C(status), C(summary), C(seconds) and C(findings).
    - The status is C(passed), C(warning), C(failed), C(error), C(inconclusive) or C(skipped).
  returned: when the cluster was found
  type: list
  elements: dict
cluster:
  description:
    - What M(slipway.slurm.cluster_info) returns, without C(nodes), C(jobs) and C(conditions).
    - C(node_map) has the nodes' names, by C(group), C(state) and C(reason).
  returned: when the cluster was found
  type: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task
from ..module_utils._core.plan import Plan
from ..module_utils._features.verify.run import verify_cluster


def run(params: Params, context: Context, description: Description) -> Outcome:
    verification = verify_cluster(context, description)
    return Outcome(Plan(findings=verification.findings), verification.values())


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
