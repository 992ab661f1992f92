"""SunkClusters that run, and the description that their spec comes to."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge
from ..._core.version import Version
from ..base import owned
from ..base.adoption import DiscoveredCluster, Installation, ReadBack, TargetValues
from ..base.interface import Live
from ..coreweave.kinds import API
from . import login, manifest, reading, shapes


def discover(live: Live, namespace: str) -> Iterator[DiscoveredCluster]:
    for cluster in live.find(API, shapes.KIND, namespace):
        ref, version = Ref.of(cluster), Version.find(str(dig(cluster, "spec", "sunkVersion")))
        yield DiscoveredCluster("sunkcluster", ref.name, ref.namespace, version, cluster, chart="")


def read(bare: Description, origin: Installation, live: Live) -> ReadBack:
    spec, shape = dig(live.get(shapes.ref(bare)), "spec", default={}), shapes.choose(bare, live)
    token = login.secret_name(bare)
    scim = {"identity": {"scim": {"token_secret": token}}} if live.peek_one(owned.secret_ref(bare, token)) else {}

    def written(description: Description) -> Object:
        return manifest.spec(description, shape)

    # The platform keeps the spelling of sunkVersion by itself, so it need be left out only where the spec has none.
    goal = TargetValues(written, spec, own=("sunkVersion",) if "sunkVersion" in spec else (), respelt=("slurmVersion",))
    return ReadBack(merge(reading.variables(spec), scim), [goal])
