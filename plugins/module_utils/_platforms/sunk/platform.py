"""SUNK by Helm as a platform."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.tree import dig
from ..._kubernetes.release import ReleaseSpec
from ..._kubernetes.secret import SecretSpec
from ..base import charts, database_probe, job_completion, mariadb, owned, volumes
from ..base.interface import ClaimNeed, Desired, Live, Needs, Part, RestartOnChange, Stage
from ..base.platform import Capability, Platform
from ..coreweave import conditions, nodesets
from ..coreweave.configuration import configuration
from ..coreweave.kinds import KINDS
from ..coreweave.persistent_state import DATABASE
from . import changes, compute, credentials, database, identity, login, names, operator, read_back, rules, workloads
from .impact import impact
from .migration import SunkMigration
from .persistent_state import database_location, persistent_state
from .supported import supported_settings
from .upgrade import upgrade_strategy
from .values import values


class Sunk(Platform):
    namespace = "tenant-slurm"
    timeout = 3600
    operator_drain_prefix = nodesets.OWN_REASONS
    max_unavailable = names.MAX_UNAVAILABLE
    kinds = KINDS
    capabilities = tuple(Capability)
    migration = SunkMigration()

    supported_settings = staticmethod(supported_settings)
    check = staticmethod(rules.check)
    final_values = staticmethod(values)
    configuration = staticmethod(configuration)
    installed = staticmethod(changes.installed)
    persistent_state = staticmethod(persistent_state)
    database_location = staticmethod(database_location)
    upgrade_strategy = staticmethod(upgrade_strategy)
    discover = staticmethod(read_back.discover)
    review = staticmethod(changes.review)
    impact = staticmethod(impact)
    read_back = staticmethod(read_back.read)

    def desired(self, description: Description, live: Live) -> Desired:
        directory_secrets, sssd_revision = identity.secrets(description, live)
        chosen = values(login.still_denied(description, live), sssd_revision)
        operator_values = {"operator-values.yaml": operator.values(description)} if description.operator.manage else {}
        backend = database.backend(description)
        return Desired(
            stages=[*operator.stages(description), *_stages(description, chosen, directory_secrets)],
            needs=_needs(description, chosen, live),
            exec_targets=nodesets.exec_targets(description, live, login.has_pods(description, chosen), backend),
            files={"values.yaml": chosen, **operator_values},
            workers=list(workloads.described_workers(description, chosen)),
            partitions=compute.partition_names(chosen, description.version.major),
            backend=backend,
            database_probe=database_probe.pod(description),
            findings=[login.cost(description, chosen, live)],
            access=identity.access(description),
            restarts_on_change=[
                RestartOnChange(owned.secret_ref(description, each.name), each.key, nodesets.NOT_WORKERS)
                for each in (*identity.credentials(description), database.password(description))
                if each
            ],
        )

    def database_name(self, description: Description) -> str:
        settings = description.database
        return settings.name if settings.backend in ("moco", "cwdb") and settings.name != DATABASE else ""


def _login_volumes(description: Description) -> list[volumes.Shared]:
    mounted = (each for kind in login.kinds(description) for each in login.own_volumes(description, kind))
    return list(dict.fromkeys(mounted))


def _stages(description: Description, chosen: Object, directory_secrets: list[SecretSpec]) -> Iterator[Stage]:
    jwt = credentials.jwt_key(description)
    secrets = [*credentials.cluster_login(description), *([jwt.spec] if jwt and jwt.spec else [])]
    claims = volumes.claims(description, volumes.everywhere(description, names.HOME))
    yield Stage(Part.BASE, secrets, [*claims, *(obj for _, obj in compute.script_maps(description))])
    yield from job_completion.stages(description)
    yield Stage(Part.IDENTITY, directory_secrets)
    yield Stage(Part.LOGIN, objects=volumes.claims(description, _login_volumes(description)))
    yield from database.stages(description)
    chart = charts.locate(description.charts, description.charts.cluster, names.CHARTS, "slurm", description.version)
    release = ReleaseSpec(description.name, description.namespace, chart, chosen)
    explain = conditions.ConditionExplainer(description)
    # The workloads say nothing about a change until the operator has passed it on, so they are a stage of their own.
    built = [conditions.target(description, "SlurmCluster")] if names.is_8(description) else []
    yield Stage(Part.CLUSTER, release=release, waits=built, explain=explain)
    yield Stage(Part.CLUSTER, waits=list(workloads.waits(description, chosen)), explain=explain)


def _needs(description: Description, chosen: Object, live: Live) -> Needs:
    state_class = dig(chosen, "controller", "stateVolume", "storageClassName")
    backend = database.backend(description)
    claims = [
        ClaimNeed("slipway_storage.state", workloads.state_claim(description, live), True, storage_class=state_class),
        *(each.need for each in (*volumes.everywhere(description, names.HOME), *_login_volumes(description))),
        *([mariadb.need(description)] if backend == "mariadb" else []),
    ]
    if not nodesets.deployment(description, live, "controller"):
        # These claims' names are not documented, so their classes are checked only before they exist.
        if backend in ("moco", "cwdb", "bitnami"):
            claims.append(ClaimNeed("slipway_database", "", True, storage_class=database.storage_class(description)))
        if login.has_pods(description, chosen):
            key_class = dig(chosen, "login", "sshKeyVolume", "storageClassName")
            claims.append(ClaimNeed("slipway_login.host_keys", "", True, storage_class=key_class))
    return Needs(
        kubernetes=names.KUBERNETES,
        claims=claims,
        secrets=charts.pull_secrets(description, operator.namespace(description)),
        cgroup_v2=dig(chosen, "slurmConfig", "cgroupConfig", "CgroupPlugin") == "cgroup/v2",
        privileged_account="default",
    )
