"""Where a SunkCluster keeps its records and keys."""

from __future__ import annotations

from ..._model.description.cluster import Description
from ..._model.tree import dig
from ..._model.version import slurm_release
from ..coreweave import holdings as shared
from ..holdings import Holdings
from ..interface import Live
from . import manifest, shapes


def holdings(description: Description, live: Live) -> Holdings:
    wanted = manifest.manifest(description, shapes.choose(description, live))["spec"]
    access, passwords = shared.moco(description, live, shared.DATABASE)
    return Holdings(
        cluster_name=dig(wanted, "slurmConfig", "ClusterName") or description.name,
        slurm_tag=slurm_release(f":{wanted.get('slurmVersion')}") or "",
        database=access,
        keys=shared.keys(description, live),
        passwords=passwords,
        state_folder=shared.STATE_FOLDER,
        host_key_volume=shared.HOST_KEY_VOLUME,
        values=dig(live.get(shapes.ref(description)), "spec", default={}),
    )
