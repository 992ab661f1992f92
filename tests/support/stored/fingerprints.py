"""Prints the fingerprint of each plan on standard input, by the code of the earlier commit that is on the path."""

import json
import sys
from importlib import import_module

from tests.support.clusters import checked

# Where the frozen commits have them.
_PACKAGE = "ansible_collections.slipway.slurm.plugins.module_utils"
approval, objects, plan = (import_module(f"._model.{name}", _PACKAGE) for name in ("approval", "objects", "plan"))


def fingerprint(description, changes):
    made = [
        plan.Change(plan.Action(action), objects.Ref(*ref), before, after, plan.Impact(impact))
        for action, ref, before, after, impact in changes
    ]
    return approval.fingerprint(checked(description)[0], made)


if __name__ == "__main__":
    json.dump({name: fingerprint(**each) for name, each in json.load(sys.stdin).items()}, sys.stdout)
