"""Tiny as a platform. It supports backups, and neither upgrades nor adoption."""

from pathlib import Path

from ..._core.objects import Ref
from ..._core.version import Version
from ..._kubernetes.manifests import CRD
from ..._kubernetes.readiness import Target
from ..._kubernetes.release import Chart, ReleaseSpec
from ..._kubernetes.secret import Generate
from ..._slurm.conf.syntax import Configuration, ConfSetting, Place, parse
from ..base import mariadb, owned
from ..base.interface import ClaimNeed, Daemon, Desired, Handled, Installed, Needs, Part, Stage, Workers
from ..base.persistent_state import PersistentState
from ..base.platform import Capability, Platform
from . import objects
from .kinds import KINDS


class Tiny(Platform):
    namespace = "tiny"
    timeout = 180
    max_unavailable = "1"
    operator_drain_prefix = "tiny: "
    kinds = KINDS
    capabilities = (Capability.BACKUP,)

    def supported_settings(self, description):
        return ["nodes.name", "nodes.count", "database.backend", *mariadb.SETTINGS]

    def check(self, description):
        return mariadb.check(description)

    def desired(self, description, live):
        values, crds, state = self.final_values(description), list(objects.crds()), objects.name(description, "state")
        keys = owned.secret(description, objects.name(description, "keys"), {"slurm.key": Generate(1024)})
        chart = Chart(str(Path(__file__).with_name("chart")))
        workloads = (Ref.of(each) for each in values["objects"] if each["apiVersion"] == "apps/v1")
        return Desired(
            stages=[
                Stage(
                    Part.OPERATOR,
                    objects=crds,
                    waits=[Target(crds[0]["apiVersion"], CRD, Ref.of(each).name) for each in crds],
                ),
                Stage(Part.BASE, [keys], [owned.claim(description, state, "1Gi", None, "ReadWriteOnce")]),
                mariadb.stage(description),
                Stage(
                    Part.CLUSTER,
                    release=ReleaseSpec(description.release_name, description.namespace, chart, values),
                    waits=[Target(ref.api_version, ref.kind, ref.name, ref.namespace) for ref in workloads],
                ),
            ],
            needs=Needs(Version(1, 30), [ClaimNeed("slipway_storage.state", state, True), mariadb.need(description)]),
            exec_targets={
                **{daemon: objects.exec_target(description, role) for daemon, role in objects.ROLES.items()},
                Daemon.DATABASE: mariadb.location(description).access.exec_target,
            },
            files={"values.yaml": values},
            workers=[_workers(description, group.name, group.count) for group in description.nodes],
            partitions=["all"],
            backend="mariadb",
        )

    def final_values(self, description):
        return {"objects": list(objects.released(description))}

    def configuration(self, description, values):
        return Configuration(
            list(parse(objects.slurm_conf(description), ConfSetting(Place.SLURM))), frozenset(["24.11"])
        )

    def installed(self, description, live):
        if not live.get(Ref("apps/v1", "Deployment", objects.name(description, "head"), description.namespace)):
            return None
        suffix = objects.name(description, "")
        crews = [
            _workers(description, name.removeprefix("crew-").removesuffix(suffix), each["spec"]["replicas"])
            for each in live.find("apps/v1", "StatefulSet", description.namespace)
            if (name := Ref.of(each).name).startswith("crew-") and name.endswith(suffix)
        ]
        return Installed(Version(1, 0, 0), "mariadb", crews, ["all"])

    def workload_name(self, description, daemon):
        return objects.name(description, objects.ROLES[daemon])

    def persistent_state(self, description, live):
        database = mariadb.location(description).access
        return PersistentState(
            description.name,
            f"{objects.STATE}/saved",
            "24.11",
            database,
            keys=[owned.secret_ref(description, objects.name(description, "keys"))],
            passwords=[owned.secret_ref(description, database.password.name)],
        )

    def review(self, description, desired, live, handled=Handled.NOTHING):
        return mariadb.review(description, live)

    def impact(self, description, change):
        return None


def _workers(description, group, count):
    role = f"crew-{group}"
    ref = Ref("apps/v1", "StatefulSet", objects.name(description, role), description.namespace)
    target = objects.exec_target(description, role)
    return Workers(group, count, ref, target.pods, container=target.container)
