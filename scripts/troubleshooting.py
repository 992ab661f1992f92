"""The troubleshooting page, from the catalogue of findings."""

import inspect
import re
from pathlib import Path

from ansible_collections.slipway.slurm.plugins.module_utils._core.catalogue import Id

_PLUGINS = Path(__file__).resolve().parents[1] / "plugins"
_INTRODUCTION = """\
# Troubleshooting

<!-- Written by `make reference`. Change plugins/module_utils/_core/catalogue.py, not this page. -->

Every problem is a finding. Search this page for the id in its brackets:

    [claim-missing] SETTING OR OBJECT: what is wrong. Fix: what to do.

A **blocker** stops the run, and all that can be known are reported together, before the first write. A **warning** or
a **note** does not; a task's `findings` lists all three. A **hazard** is a blocker that is a matter of judgement, such
as those marked *. Its fix gives the entry of `slipway_allow` that accepts it: `id`, or `id:object`. One that destroys
data must name its object. A run that was stopped or killed can be run again."""


def page() -> str:
    source = "".join(path.read_text() for path in _PLUGINS.rglob("*.py"))
    hazards = set(re.findall(r"\bhazards?\b[^()\n]*\)?\(\s*Id\.(\w+)", source))
    lines = [_INTRODUCTION]
    for heading, name in re.findall(r"^    (?:# (.*)|([A-Z0-9_]+) = )", inspect.getsource(Id), re.MULTILINE):
        if heading:
            lines.append(f"\n## {heading}\n\n| Id | Means |\n|---|---|")
        else:
            lines.append(f"| `{Id[name]}`{'*' * (name in hazards)} | {Id[name].meaning} |")
    return "\n".join(lines) + "\n"
