"""The description lookup."""

from __future__ import annotations

DOCUMENTATION = r"""
name: description
short_description: The current host's slipway_* variables as one description
version_added: 0.1.0
description:
  - Gathers every variable whose name starts with C(slipway_), keyed without that prefix, so that a misspelt one is
    reported and not ignored.
  - Leaves out those that steer a playbook and describe no cluster, such as C(slipway_hosts).
author:
  - The slipway.slurm maintainers
"""

EXAMPLES = r"""
- name: Converge the current host's cluster
  slipway.slurm.cluster:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"
"""

RETURN = r"""
_raw:
  description: The description. It may hold credentials, so do not print it.
  type: list
  elements: dict
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._model.approval import approved_fingerprint
from ..module_utils._model.findings import blocker
from ..module_utils._model.schema.containers import PREFIX

_FOR_PLAYBOOKS = (
    "hosts",
    "migrate_action",
    "confirm",
    "restore_from",
    "ship_modules",
    "purge",
    "rotate",
    "fail_on_drift",
    "plans",
)


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Mapping[str, Any] | None = None, **options: Any) -> list[Any]:
        variables = variables or {}
        description = {
            key: self._templar.template(value)
            for name, value in variables.items()
            if name.startswith(PREFIX)
            if (key := name.removeprefix(PREFIX)) not in _FOR_PLAYBOOKS
            and not key.startswith(("values_", "drain_", "adopt_"))
        }
        if plans := description.get("approved_plan"):
            description["approved_plan"] = _fingerprint(plans, variables["inventory_hostname"])
        return [description]


def _fingerprint(plans: Any, host: str) -> str:
    """The file is the controller's, and the module may run on a bastion."""
    try:
        return approved_fingerprint(plans if isinstance(plans, Mapping) else json.loads(Path(plans).read_bytes()), host)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        reason, fix = f"The plan cannot be read: {error}.", "Give the plan.json that the plan playbook wrote."
        raise AnsibleError(str(blocker("plan-unreadable", "slipway_approved_plan", reason, fix))) from None
