DOCUMENTATION = r"""
name: results
short_description: What every host of the play has registered, for the fleet's report
version_added: 0.1.0
description:
  - Gives, for each host that the play started with, the list of those named variables that it has.
  - Hosts that have failed or are unreachable are among them.
  - Of a result of M(slipway.slurm.fleet), each host gets its own part.
options:
  _terms:
    description: The names of registered results, in the order in which their tasks ran.
    type: list
    elements: str
    required: true
author:
  - The slipway.slurm maintainers
"""

EXAMPLES = r"""
- name: Write the reports
  slipway.slurm.report:
    clusters: "{{ lookup('slipway.slurm.results', 'verify_result') }}"
  run_once: true
"""

RETURN = r"""
_raw:
  description: A map of each host to its results.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._features.report.fleet import PLANNED

_REPORTED = ("failed", "unreachable", "skipped", "msg", "findings", "changes", "checks", "cluster", *PLANNED)
_FOR_WAVES = ("place", "uses", "wave")


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Mapping[str, Any] | None = None, **options: Any) -> list[Any]:
        variables = variables or {}
        hosts = {host: variables["hostvars"][host] for host in variables.get("ansible_play_hosts_all", ())}
        return [{host: [_reported(own[name], host) for name in terms if name in own] for host, own in hosts.items()}]


def _reported(result: Mapping[str, Any], host: str) -> dict[str, Any]:
    own = result["by_host"].get(host, {}) if "by_host" in result else result
    # Such a module plans nothing, so its empty list must not read as "nothing to change".
    left_out = ("changes",) if "run" in own and "fingerprint" not in own else ()
    return {key: own[key] for key in (*_REPORTED, *_FOR_WAVES) if key in own and key not in left_out}
