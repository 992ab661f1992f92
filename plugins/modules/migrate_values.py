#!/usr/bin/python

DOCUMENTATION = r"""
module: migrate_values
short_description: Convert SUNK 7.x Helm values to 8.x
description:
  - Merges values files as Helm does, converts them, and writes C(values.yaml) and C(report.md). It needs no cluster.
  - With a blocker the task fails and writes only the report. A C(values.yaml) from an earlier run is renamed to
    C(values.yaml.stale), as is one that this module did not write.
  - It always runs on the controller, and never changes an input.
author:
  - The slipway.slurm maintainers
extends_documentation_fragment:
  - slipway.slurm.values
options:
  src:
    description: The values files, in the order that Helm gets them. A relative path starts at the working directory.
    type: list
    elements: str
    required: true
  dest:
    description: The output folder. A relative path starts at the working directory.
    type: str
    default: slipway-out
attributes:
  check_mode:
    description: Returns the findings, says whether a file would change, and writes nothing.
    support: full
  diff_mode:
    description: Shows both files' changes; the values without comments, and with whatever could be a secret masked.
    support: full
"""

EXAMPLES = r"""
- name: Convert a cluster's values
  slipway.slurm.migrate_values:
    src: [base.yaml, site.yaml]
    dest: converted
    target: 8.1.1
    login_groups: [slurm-users]
"""

RETURN = r"""
findings:
  description: Each blocker, warning and note, with its C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
counts:
  description: How many input values were C(kept), C(moved), C(converted) and C(removed). The report lists them.
  returned: when the files could be read
  type: dict
values_file:
  description: The path of the converted values.
  returned: success
  type: str
report_file:
  description: The path of the report.
  returned: unless the output folder cannot be used
  type: str
"""

from pathlib import Path
from typing import Any

from ..module_utils._ansible.task import Context, Outcome, Params, Task
from ..module_utils._clients.job_disk import is_thrown_away, thrown_away
from ..module_utils._core.findings import Failure, Id, blocker, blockers
from ..module_utils._core.plan import Plan
from ..module_utils._features.migrate_values.conversion import REPORT, VALUES, masked_diff, plan_output
from ..module_utils._platforms.sunk.conversion.ledger import count_by_fate
from ..module_utils._platforms.sunk.conversion.options import ARGUMENTS, Options, trimmed


def run(params: Params, context: Context) -> Outcome:
    sources = [Path(name).expanduser() for name in trimmed(params["src"])]
    if not sources:
        fix = "Name the 7.x files, such as with -e slipway_values_src=base.yaml,site.yaml."
        raise Failure(blocker(Id.NO_INPUT, "src", "No values file is named.", fix))
    folder = Path(params["dest"] or "slipway-out").expanduser().absolute()
    if is_thrown_away(folder) and not context.check_mode:
        raise Failure(thrown_away("slipway_output_dir", folder, "The values may hold passwords, so are no artifact."))
    output = plan_output(sources, folder, Options.of(params))
    if not context.check_mode:
        for change in output.changes:
            change.apply()
    result: dict[str, Any] = {"report_file": str(folder / REPORT)}
    if output.conversion:
        result["counts"] = count_by_fate(output.conversion.ledger)
    if not blockers(output.findings):
        result["values_file"] = str(folder / VALUES)
    if context.diff:
        result["diff"] = [masked_diff(change) for change in output.changes]
    return Outcome(Plan(findings=output.findings), result, changed=bool(output.changes))


TASK = Task(
    argument_spec={
        "src": {"type": "list", "elements": "str", "required": True},
        "dest": {"type": "str", "default": "slipway-out"},
        **ARGUMENTS,
    },
    run=run,
)

if __name__ == "__main__":
    TASK.main()
