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

from collections.abc import Mapping
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._model.schema.containers import PREFIX

_FOR_PLAYBOOKS = ("hosts", "confirm", "restore_from", "ship_modules", "purge", "rotate", "fail_on_drift", "plans")


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Mapping[str, Any] | None = None, **options: Any) -> list[Any]:
        return [
            {
                key: self._templar.template(value)
                for name, value in (variables or {}).items()
                if name.startswith(PREFIX)
                if (key := name.removeprefix(PREFIX)) not in _FOR_PLAYBOOKS and not key.startswith(("values_", "drain_"))
            }
        ]
