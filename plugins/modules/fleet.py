DOCUMENTATION = r"""
module: fleet
short_description: Order a fleet's Slurm clusters into waves, and say which are next
version_added: 0.1.0
description:
  - Works on the controller, from registered results that the lookup P(slipway.slurm.results#lookup) gathers.
  - Finds the clusters that want different things of an operator which they share. It does not fail for them.
options:
  operators:
    description: For each host, its result of M(slipway.slurm.operator_info), in a list.
    type: dict
    required: true
  places:
    description: The same, of M(slipway.slurm.wave_info). Without it there are no waves, and only conflicts are found.
    type: dict
    default: {}
  turns:
    description: The same, of any result that says whether the host failed. One that has not started has none.
    type: dict
    default: {}
extends_documentation_fragment:
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Check that clusters agree on their shared operator
  slipway.slurm.fleet:
    operators: "{{ lookup('slipway.slurm.results', 'wishes_result') }}"
  run_once: true
  register: fleet_result
"""

RETURN = r"""
waves:
  description: The hosts of each wave.
  returned: success
  type: list
  elements: list
due:
  description: The hosts of the next wave. None after a failed wave, a conflict or a mistake in a description.
  returned: success
  type: list
  elements: str
by_host:
  description: For each host its C(wave), and C(failed), C(msg) and C(findings) if it is refused or not reached.
  returned: success
  type: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.task import Context, Outcome, Params, Task
from ..module_utils._features.fleet.progress import progress


def run(params: Params, context: Context) -> Outcome:
    return Outcome(values=vars(progress(params["places"], params["operators"], params["turns"])))


TASK = Task(
    argument_spec={
        "operators": {"type": "dict", "required": True},
        "places": {"type": "dict", "default": {}},
        "turns": {"type": "dict", "default": {}},
    },
    run=run,
)

if __name__ == "__main__":
    TASK.main()
