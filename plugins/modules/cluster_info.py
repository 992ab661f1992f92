DOCUMENTATION = r"""
module: cluster_info
short_description: Tell what a running Slurm cluster is like
version_added: 0.1.0
description:
  - Returns the versions, nodes, jobs, partitions, login endpoints, database, conditions and segment capacity.
  - Changes nothing. A part that cannot be read, as when slurmctld is down, is left out with a warning.
options:
  segment:
    description: The segment size, in nodes, for which to count capacity. Default is C(slipway_verify.segment).
    type: int
  partitions:
    description: Count capacity only on the nodes of these partitions.
    type: list
    elements: str
    default: []
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Count the segments of 16 nodes that could start now
  slipway.slurm.cluster_info:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
    segment: 16
    partitions: [gb200]
  register: info

- name: Say how many there are
  ansible.builtin.debug:
    var: info.segment_capacity.segments
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
namespace:
  description: Its namespace.
  returned: success
  type: str
platform:
  description: Its platform.
  returned: success
  type: str
versions:
  description: The C(described) and the C(installed) release, C(kubernetes), and C(slurm) when it answers.
  returned: success
  type: dict
nodes:
  description:
    - Each node, with C(name), C(group), C(state), C(slurm_states), C(reason), C(cpus), C(memory_mib), C(gpus),
      C(partitions) and C(version).
    - The state is C(idle), C(busy), C(reserved), C(drained), C(down), C(off), or C(missing) for a worker pod that
      Slurm does not know.
  returned: when Slurm answers
  type: list
  elements: dict
node_counts:
  description: How many nodes are in each state.
  returned: when Slurm answers
  type: dict
jobs:
  description: Each job in the queue, with C(id), C(state), C(user), C(partition), C(nodes) and C(reason).
  returned: when Slurm answers
  type: list
  elements: dict
job_counts:
  description: How many jobs are in each state that has any.
  returned: when Slurm answers
  type: dict
partitions:
  description: Each partition, with C(name), C(state), C(default), and its counts C(nodes) and C(idle).
  returned: when Slurm answers
  type: list
  elements: dict
segment_capacity:
  description:
    - C(blocks) has each topology block's C(name), C(size), C(idle), C(drained) and C(exclusive).
    - With a segment size there are also C(size), each block's C(segments), and the totals C(usable_blocks),
      C(segments) and C(nodes).
  returned: when Slurm answers
  type: dict
dashboards:
  description: The links C(nodes) and C(jobs), where the cluster has them.
  returned: when Slurm answers
  type: dict
login:
  description:
    Each login Service, with C(service), C(type), C(host), C(addresses), C(port), C(node_port) and C(ready_pods).
  returned: success
  type: list
  elements: dict
database:
  description: Its C(backend), the C(host) of an external one, its C(pods), and whether those are C(ready).
  returned: success
  type: dict
conditions:
  description: The conditions of the operator's resources, with C(kind), C(name), C(type), C(status), C(reason) and
    C(message).
  returned: success
  type: list
  elements: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Outcome, Params, described_task
from ..module_utils._core.plan import Plan
from ..module_utils._features.verify.info import cluster_info


def run(params: Params, context: Context, description: Description) -> Outcome:
    facts, findings = cluster_info(context, description, params["segment"], params["partitions"])
    return Outcome(Plan(findings=tuple(findings)), facts)


TASK = described_task(
    run, {"segment": {"type": "int"}, "partitions": {"type": "list", "elements": "str", "default": []}}
)

if __name__ == "__main__":
    TASK.main()
