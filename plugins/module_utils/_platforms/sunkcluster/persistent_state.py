"""Where a SunkCluster keeps its records and keys."""

from ..._config.description.cluster import Description
from ..._core.tree import dig
from ..._core.version import slurm_release
from ..base.interface import Live
from ..base.persistent_state import PersistentState
from ..coreweave import persistent_state as shared
from . import manifest, shapes


def persistent_state(description: Description, live: Live) -> PersistentState:
    wanted = manifest.manifest(description, shapes.choose(description, live))["spec"]
    access, passwords = shared.moco(description, live, shared.DATABASE)
    return PersistentState(
        cluster_name=dig(wanted, "slurmConfig", "ClusterName") or description.name,
        slurm_tag=slurm_release(f":{wanted.get('slurmVersion')}") or "",
        database=access,
        keys=shared.keys(description, live),
        passwords=passwords,
        state_folder=shared.STATE_FOLDER,
        host_key_volume=shared.HOST_KEY_VOLUME,
        values=dig(live.get(shapes.ref(description)), "spec", default={}),
    )
