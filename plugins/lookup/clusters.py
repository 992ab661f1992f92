DOCUMENTATION = r"""
name: clusters
short_description: The host pattern of the Slurm clusters to work on
version_added: 0.1.0
description:
  - Gives C(slipway_hosts), or C(slurm_clusters), for a play's C(hosts).
  - Fails if that pattern and C(--limit) together select no host, where Ansible would skip the play and exit 0.
  - Fails if either is given and empty, as from a shell variable that is not set.
options:
  fallback:
    description: The pattern to give when C(slipway_hosts) is not set and the inventory has no cluster.
    type: str
author:
  - The slipway.slurm maintainers
"""

EXAMPLES = r"""
- name: Work on the selected clusters
  hosts: "{{ lookup('slipway.slurm.clusters') }}"
  gather_facts: false
  roles:
    - slipway.slurm.preflight
"""

RETURN = r"""
_raw:
  description: The pattern.
  type: list
  elements: str
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.loader import lookup_loader
from ansible.plugins.lookup import LookupBase

from ..module_utils._core.findings import Id, blocker


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Mapping[str, Any] | None = None, **options: Any) -> list[str]:
        variables = {"groups": {}, **(variables or {})}
        wanted = self._templar.template(variables.get("slipway_hosts", "slurm_clusters"))
        limit = variables.get("ansible_limit")
        if not wanted or limit == "":
            path, fix = "--limit" if wanted else "slipway_hosts", "Name the clusters, or leave it out to take them all."
            raise AnsibleError(str(blocker(Id.NO_CLUSTER_SELECTED, path, "This is given, and is empty.", fix)))
        if options.get("fallback") and wanted == "slurm_clusters" and wanted not in variables["groups"]:
            return [options["fallback"]]
        pattern = ",".join(map(str, wanted)) if isinstance(wanted, list) else str(wanted)
        hostnames = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=self._loader, templar=self._templar)
        selected = set(hostnames.run([pattern], variables))
        if limit:
            selected &= set(hostnames.run(_limit_patterns(limit), variables))
        # A syntax check, such as ansible-lint's, has no inventory. No variable tells of one.
        if not selected and not context.CLIARGS.get("syntax"):
            reason = f"No host matches '{pattern}'" + (f" within the limit '{limit}'." if limit else ".")
            fix = "Give an inventory with -i that has its clusters in the group slurm_clusters, or set slipway_hosts."
            raise AnsibleError(str(blocker(Id.NO_CLUSTER_SELECTED, "slipway_hosts", reason, fix)))
        return [pattern]


def _limit_patterns(limit: str) -> list[str]:
    """The patterns of --limit, with the lines of each @FILE in its place."""
    parts = re.split(r"(?:^|[,:])\s*@([^,:]+)", limit)
    parts[1::2] = (",".join(Path(name.strip()).read_text().splitlines()) for name in parts[1::2])
    return [part for part in parts if part]
