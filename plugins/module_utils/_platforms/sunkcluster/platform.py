"""SunkCluster as a platform."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..._model.description.cluster import Description
from ..._model.findings import Finding
from ..._model.objects import Object
from ..._model.plan import Change, Impact
from ..._model.slurm_conf.syntax import Configuration
from ..._model.tree import dig
from ..._model.version import Version
from ..adoption import Found, Origin, Reading
from ..coreweave import nodesets
from ..coreweave.configuration import configuration
from ..course import Course
from ..holdings import Holdings
from ..interface import Desired, Installed, Live, Needs, Part, Platform, Stage
from . import changes, login, manifest, read_back, rules, shapes, upgrade, workloads
from .holdings import holdings

MANIFEST = "manifest.yaml"


class SunkCluster(Platform):
    namespace = shapes.NAMESPACE
    timeout = 3600
    own_reasons = nodesets.OWN_REASONS
    max_unavailable = "1"

    def honours(self, description: Description) -> list[str]:
        return rules.honours(description)

    def check(self, description: Description) -> Iterable[Finding]:
        return rules.check(description)

    def desired(self, description: Description, live: Live) -> Desired:
        shape = shapes.choose(description, live)
        wanted = manifest.manifest(description, shape)
        # Both spellings name one release, and changing the spelling is no reason to touch the cluster.
        if dig(live.get(shapes.ref(description)), "spec", "sunkVersion") == f"v{description.version}":
            wanted["spec"]["sunkVersion"] = f"v{description.version}"
        effective, _ = rules.effective(description)
        workers = workloads.workers(description, wanted["spec"], live)
        has_logins = any(each.group_pods is not False or each.user_pods is not False for each in effective.login.groups)
        return Desired(
            stages=[Stage(Part.IDENTITY, login.secrets(description)), *workloads.stages(description, wanted, workers)],
            # Whatever Kubernetes serves a SunkCluster is new enough for it.
            needs=Needs(kubernetes=Version(1, 0)),
            doors=nodesets.doors(description, live, has_logins),
            files={MANIFEST: wanted},
            workers=workers,
            backend="cwdb",
            access=login.access(effective),
            rereads=[login.reread(description)],
            findings=[
                *shapes.refusals(description, shape),
                *shapes.doubts(description, shape),
                *([login.cost(description, effective)] if description.login.enabled else []),
            ],
        )

    def final_values(self, description: Description) -> Object:
        return manifest.spec(description, shapes.choose(description, Live()))

    def applied_values(self, description: Description, live: Live) -> Object | None:
        return running["spec"] if (running := live.get(shapes.ref(description))) else None

    def configuration(self, description: Description, values: Object) -> Configuration:
        return configuration(description, values)

    def installed(self, description: Description, live: Live) -> Installed | None:
        if not (running := live.get(shapes.ref(description))):
            return None
        version = Version.find(running["spec"].get("sunkVersion", ""))
        return Installed(version, "cwdb", workloads.workers(description, running["spec"], live))

    def holdings(self, description: Description, live: Live) -> Holdings:
        return holdings(description, live)

    def course(self, description: Description, desired: Desired, live: Live) -> Course:
        return upgrade.course(description, desired.files[MANIFEST]["spec"], live)

    def discover(self, live: Live, namespace: str) -> Iterator[Found]:
        return read_back.discover(live, namespace)

    def read_back(self, bare: Description, origin: Origin, live: Live) -> Reading:
        return read_back.read(bare, live)

    def review(self, description: Description, desired: Desired, live: Live) -> Iterator[Finding]:
        yield from shapes.refusals(description, shapes.choose(description, live))
        yield from changes.review(description, desired.files[MANIFEST]["spec"], live)
        yield from login.review(description, live)

    def impact(self, description: Description, change: Change) -> tuple[Impact, str] | None:
        return changes.impact(change)
