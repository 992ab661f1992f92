DOCUMENTATION = r"""
name: description
short_description: The current host's slipway_* variables as one description
version_added: 0.1.0
description:
  - Gathers every variable whose name starts with C(slipway_), keyed without that prefix, so that a misspelt one is
    reported and not ignored.
  - Leaves out those that steer a playbook and describe no cluster, such as C(slipway_hosts).
  - Fills in the credentials that the description needs and lacks from the controller's environment, where AWX's
    credential types put them. They are E(SLIPWAY_SCIM_TOKEN), E(SLIPWAY_LDAP_PASSWORD), E(SLIPWAY_REGISTRY_PASSWORD),
    E(SLIPWAY_BACKUP_KEY), E(SLIPWAY_BACKUP_PASSPHRASE), E(SLIPWAY_S3_ACCESS_KEY_ID) and
    E(SLIPWAY_S3_SECRET_ACCESS_KEY).
  - Gives an unquoted value such as V(OFF) or V(0123) back as it was typed, where the setting takes text. The key
    C(_ambiguous) lists those that it cannot, and the modules refuse them.
  - Adds C(slipway_also_allow) to C(slipway_allow).
  - Without C(slipway_approved_plan), limits the run to C(slipway_plans), which a workflow hands on from a plan.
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
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._config.description.as_typed import description_as_typed
from ..module_utils._config.description.inputs import INPUTS, RESULTS, misprefixed
from ..module_utils._config.description.supplied import with_allow_entries, with_credentials
from ..module_utils._config.schema.containers import PREFIX, is_unset
from ..module_utils._core.findings import Failure, Id, blocker
from ..module_utils._engine.approval import approved_fingerprint
from ..plugin_utils.spellings import Spellings


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Mapping[str, Any] | None = None, **options: Any) -> list[Any]:
        variables = variables or {}
        if findings := list(misprefixed(variables)):
            raise AnsibleError(str(Failure(*findings)))
        spellings = Spellings(self._loader, variables)
        marked = {
            key: spellings.marked(name, self._templar.template(value), value)
            for name, value in variables.items()
            if name.startswith(PREFIX)
            if (key := name.removeprefix(PREFIX)) not in (*INPUTS, *RESULTS)
        }
        description = description_as_typed(marked)
        handed_on, allow_keys = description.pop("plans", None), description.pop("also_allow", None)
        plans = description.get("approved_plan") or handed_on
        if not is_unset(plans):
            description["approved_plan"] = _fingerprint(plans, variables["inventory_hostname"])
        return [with_credentials(with_allow_entries(description, allow_keys), os.environ)]


def _fingerprint(plans: Any, host: str) -> str:
    """The host's approved fingerprint. It is read here, since the module may run on a bastion, away from the file."""
    try:
        return approved_fingerprint(plans if isinstance(plans, Mapping) else json.loads(Path(plans).read_bytes()), host)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        reason, fix = f"The plan cannot be read: {error}.", "Give the plan.json that the plan playbook wrote."
        raise AnsibleError(str(blocker(Id.PLAN_UNREADABLE, "slipway_approved_plan", reason, fix))) from None
