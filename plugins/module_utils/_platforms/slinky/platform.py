"""Slinky as a platform."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.objects import Object
from ..._core.tree import dig, merge
from ..._kubernetes.release import ReleaseSpec
from ..base import charts, database_probe, database_tls, job_completion, login_cost, mariadb, volumes
from ..base.interface import ClaimNeed, Desired, Live, Needs, Part, Stage
from ..base.platform import Capability, Platform
from . import changes, credentials, identity, login, names, operator, read_back, rules, upgrade, workloads
from .chart_keys import chart_keys, unknown_keys
from .configuration import configuration
from .kinds import KINDS
from .persistent_state import database_location, persistent_state
from .values import enabled, unstamped, values


class Slinky(Platform):
    namespace = "slurm"
    timeout = 900
    operator_drain_prefix = names.OWN_REASONS
    max_unavailable = names.MAX_UNAVAILABLE
    kinds = KINDS
    capabilities = tuple(Capability)

    supported_settings = staticmethod(rules.supported_settings)
    check = staticmethod(rules.check)
    final_values = staticmethod(unstamped)
    configuration = staticmethod(configuration)
    installed = staticmethod(changes.installed)
    persistent_state = staticmethod(persistent_state)
    database_location = staticmethod(database_location)
    upgrade_strategy = staticmethod(upgrade.upgrade_strategy)
    discover = staticmethod(read_back.discover)
    review = staticmethod(changes.review)
    review_operator = staticmethod(operator.review_restart)
    impact = staticmethod(changes.impact)
    read_back = staticmethod(read_back.read)

    def desired(self, description: Description, live: Live) -> Desired:
        chosen = values(description)
        sssd_hash = identity.conf_hash(description, chosen, live)
        worker_stamps = identity.worker_stamps(description, enabled(chosen, "nodesets"), sssd_hash, live)
        chosen = merge(description.adopted.values.applied(worker_stamps), chosen)
        workers = list(workloads.described_workers(description, chosen))
        own_partitions = (key for key, each in enabled(chosen, "nodesets").items() if dig(each, "partition", "enabled"))
        operator_values = {"operator-values.yaml": operator.values(description)} if description.operator.manage else {}
        return Desired(
            stages=[*operator.stages(description), *_stages(description, chosen, sssd_hash)],
            needs=_needs(description, chosen),
            exec_targets=dict(workloads.exec_targets(description, chosen)),
            files={"values.yaml": chosen, **operator_values},
            workers=workers,
            partitions=[*enabled(chosen, "partitions"), *own_partitions],
            backend=description.database.backend or "none",
            database_probe=database_probe.pod(description),
            access=identity.access(description),
            webhook=operator.webhook(description),
            findings=[login_cost.cost(map(_login_load, enabled(chosen, "loginsets").values()))],
        )

    def unread_overrides(self, description: Description) -> Iterator[tuple[str, ...]]:
        return unknown_keys(description.overrides, chart_keys(description.version))


def _login_volumes(description: Description) -> list[volumes.Shared]:
    mounted = (each for login_set in login.login_sets(description) for each in login_set.volumes)
    return [each for each in dict.fromkeys(mounted) if each.setting.startswith("slipway_login")]


def _stages(description: Description, chosen: Object, sssd_hash: str | None) -> Iterator[Stage]:
    keys = credentials.specs(credentials.slurm_key(description), credentials.jwt_key(description))
    yield Stage(Part.BASE, keys, volumes.claims(description, volumes.everywhere(description, names.HOME)))
    yield from job_completion.stages(description)
    directory = credentials.specs(credentials.sssd_conf(description), credentials.ldap_ca(description))
    yield Stage(Part.IDENTITY, directory, login.sudoers(description))
    yield Stage(Part.LOGIN, objects=volumes.claims(description, _login_volumes(description)))
    if description.database.backend == "mariadb":
        yield mariadb.stage(description)
    elif description.database.backend == "external":
        password = credentials.specs(credentials.database_password(description))
        yield Stage(Part.DATABASE, [*password, *database_tls.secrets(description)])
    chart = charts.locate(description.charts, description.charts.cluster, names.CHARTS, "slurm", description.version)
    release = ReleaseSpec(description.release_name, description.namespace, chart, chosen)
    yield Stage(Part.CLUSTER, release=release, waits=list(workloads.waits(description, chosen, sssd_hash)))


def _needs(description: Description, chosen: Object) -> Needs:
    state = chosen["controller"]["persistence"]
    existing = state.get("existingClaim")
    claim = existing or names.state_claim(description)
    claims = [
        ClaimNeed("slipway_storage.state", claim, new=not existing, storage_class=state.get("storageClassName")),
        *([mariadb.need(description)] if description.database.backend == "mariadb" else []),
        *(each.need for each in (*volumes.everywhere(description, names.HOME), *_login_volumes(description))),
    ]
    cgroup_conf = dig(chosen, "configFiles", "cgroup.conf", default="CgroupPlugin=cgroup/v2")
    return Needs(
        kubernetes=names.KUBERNETES,
        claims=claims,
        secrets=charts.pull_secrets(description, operator.namespace(description)),
        cgroup_v2="cgroup/v2" in cgroup_conf,
        privileged_account="default",
    )


def _login_load(login_set: Object) -> login_cost.LoginLoad:
    requests = dig(login_set, "login", "resources", "requests", default={})
    balanced = dig(login_set, "service", "spec", "type") in (None, "LoadBalancer")
    pods = dig(login_set, "replicas", default=1)
    return login_cost.LoginLoad(pods, requests.get("cpu"), requests.get("memory"), int(balanced))
