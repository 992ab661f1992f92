DOCUMENTATION = r"""
module: report
short_description: Write one report for a fleet of Slurm clusters
version_added: 0.1.0
description:
  - Prints a table, and writes C(NAME.json), C(NAME.xml) for JUnit, and the page C(NAME.html), on the controller.
  - From each registered result it takes the checks, changes and findings, and whether the task failed or its host
    was unreachable. It does not fail because a cluster did.
  - The files are written in check mode too, and are no change.
options:
  clusters:
    description:
      - For each inventory host, the list of its registered results, oldest first.
      - The lookup P(slipway.slurm.results#lookup) gathers them.
    type: dict
    required: true
  name:
    description: What was run. It names the files.
    type: str
    default: verify
  dest:
    description: The folder for the files.
    type: str
    default: slipway-out
extends_documentation_fragment:
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Report what was changed, and whether it works
  slipway.slurm.report:
    name: nightly
    clusters: "{{ lookup('slipway.slurm.results', 'cluster_result', 'verify_result') }}"
  run_once: true
"""

RETURN = r"""
status:
  description: The worst among the clusters, of C(failed), C(unreachable), C(not-run), C(warning) and C(ok).
  returned: success
  type: str
counts:
  description: How many clusters have each status.
  returned: success
  type: dict
files:
  description: The paths of the C(json), C(junit) and C(html) files.
  returned: success
  type: dict
"""

import json
import re
from pathlib import PurePath

from jinja2 import UndefinedError

from ..module_utils._ansible.task import Context, File, Outcome, Params, Task
from ..module_utils._core.findings import Failure, Id, blocker
from ..module_utils._features.report import fleet, junit, page, table


def run(params: Params, context: Context) -> Outcome:
    name = params["name"]
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise Failure(blocker(Id.INVALID_ARGUMENT, "name", "This is no name for a file.", "Give one word."))
    try:
        report = fleet.document(name, f"{context.clock.now():%Y-%m-%dT%H:%M:%SZ}", params["clusters"])
        lines = table.lines(report)
        texts = {"json": json.dumps(report, indent=1) + "\n", "xml": junit.text(report), "html": page.text(report)}
    except (AttributeError, KeyError, TypeError, UndefinedError, ValueError) as error:
        reason = f"These are not lists of this collection's results ({type(error).__name__}: {error})."
        fix = "Use the lookup slipway.slurm.results."
        raise Failure(blocker(Id.INVALID_ARGUMENT, "clusters", reason, fix)) from None
    paths = {suffix: str(PurePath(params["dest"] or "slipway-out", f"{name}.{suffix}")) for suffix in texts}
    context.progress("\n".join([*lines, "", f"Report: {paths['html']}"]))
    files = {"json": paths["json"], "junit": paths["xml"], "html": paths["html"]}
    values = {"status": report["status"], "counts": report["counts"], "files": files}
    return Outcome(values=values, files=[File(paths[suffix], text) for suffix, text in texts.items()])


TASK = Task(
    argument_spec={
        "clusters": {"type": "dict", "required": True},
        "name": {"type": "str", "default": "verify"},
        "dest": {"type": "str", "default": "slipway-out"},
    },
    run=run,
)

if __name__ == "__main__":
    TASK.main()
