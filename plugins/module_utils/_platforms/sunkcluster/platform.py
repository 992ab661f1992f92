"""SunkCluster as a platform."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding
from ..._core.objects import Object
from ..._core.tree import dig
from ..._core.version import Version, slurm_release
from ..base.interface import Desired, Handled, Installed, Live, Needs, Part, Stage
from ..base.persistent_state import PersistentState
from ..base.platform import Capability, Platform
from ..base.upgrade import UpgradeStrategy
from ..coreweave import nodesets
from ..coreweave import persistent_state as shared
from ..coreweave.configuration import configuration
from ..coreweave.kinds import API, KINDS
from . import changes, login, manifest, read_back, rules, shapes, upgrade, workloads

MANIFEST = "manifest.yaml"


class SunkCluster(Platform):
    namespace = shapes.NAMESPACE
    timeout = 3600
    operator_drain_prefix = nodesets.OWN_REASONS
    max_unavailable = "1"
    kinds = KINDS
    capabilities = tuple(Capability)

    supported_settings = staticmethod(rules.supported_settings)
    check = staticmethod(rules.check)
    configuration = staticmethod(configuration)
    discover = staticmethod(read_back.discover)
    impact = staticmethod(changes.impact)
    read_back = staticmethod(read_back.read)

    def desired(self, description: Description, live: Live) -> Desired:
        shape = shapes.choose(description, live)
        spec = manifest.spec(description, shape)
        # Both spellings name one release, and changing the spelling is no reason to touch the cluster.
        if dig(live.get(shapes.ref(description)), "spec", "sunkVersion") == f"v{description.version}":
            spec["sunkVersion"] = f"v{description.version}"
        metadata = {"name": description.name, "namespace": description.namespace}
        wanted = {"apiVersion": API, "kind": shapes.KIND, "metadata": metadata, "spec": spec}
        effective, _ = rules.effective(description)
        workers = workloads.workers(description, spec, live)
        has_logins = any(each.group_pods is not False or each.user_pods is not False for each in effective.login.groups)
        return Desired(
            stages=[Stage(Part.IDENTITY, login.secrets(description)), *workloads.stages(description, wanted, workers)],
            # Whatever Kubernetes serves a SunkCluster is new enough for it.
            needs=Needs(kubernetes=Version(1, 0)),
            exec_targets=nodesets.exec_targets(description, live, has_logins),
            files={MANIFEST: wanted},
            workers=workers,
            backend="cwdb",
            access=login.access(effective),
            restarts_on_change=[login.restart_on_change(description)],
            findings=[
                *shapes.refusals(description, shape),
                *shapes.warnings(description, shape),
                *([login.cost(description, effective)] if description.login.enabled else []),
            ],
        )

    def final_values(self, description: Description) -> Object:
        return manifest.spec(description, shapes.choose(description, Live()))

    def applied_values(self, description: Description, live: Live) -> Object | None:
        return running["spec"] if (running := live.get(shapes.ref(description))) else None

    def installed(self, description: Description, live: Live) -> Installed | None:
        if not (running := live.get(shapes.ref(description))):
            return None
        version = Version.find(running["spec"].get("sunkVersion", ""))
        return Installed(version, "cwdb", workloads.workers(description, running["spec"], live))

    def persistent_state(self, description: Description, live: Live) -> PersistentState:
        wanted = manifest.spec(description, shapes.choose(description, live))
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

    def upgrade_strategy(self, description: Description, desired: Desired, live: Live) -> UpgradeStrategy:
        return upgrade.upgrade_strategy(description, desired.files[MANIFEST]["spec"], live)

    def review(
        self, description: Description, desired: Desired, live: Live, handled: Handled = Handled.NOTHING
    ) -> Iterator[Finding]:
        yield from shapes.refusals(description, shapes.choose(description, live))
        yield from changes.review(description, desired.files[MANIFEST]["spec"], live, handled)
        yield from login.review(description, live)
