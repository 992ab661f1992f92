"""Upgrading SUNK by Helm. Images are pinned until their turn, and the operator rolls at the pace it is given."""

import re
from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge, nested
from ..._core.version import Version, image_values
from ..base.interface import Daemon, Desired, Live
from ..base.upgrade import UpgradeStrategy, shared_operator
from ..base.version_changes import ImageChange, ImageRole, VersionChanges
from ..coreweave import nodesets, rolling, versions
from ..coreweave.kinds import API
from . import changes, compute, names, operator

_REQUEUES_FROM = (6, 9)
_POLICY = ("syncer", "config", "syncer", "nodesetUpdateJobPreemption")


def upgrade_strategy(description: Description, desired: Desired, live: Live) -> UpgradeStrategy:
    installed = changes.installed(description, live)
    running = installed.version if installed and installed.version != description.version else None
    # The chart of one major writes a slurm.conf that the slurmctld of another may refuse.
    new_major = running and running.major != description.version.major
    together = (ImageRole.ACCOUNTING, ImageRole.CONTROLLER) if new_major else ()
    manager = _operator(description, live)
    images = tuple(_images(description, desired, live, new_release=running is not None))
    requeue = _requeue(description)
    return UpgradeStrategy(
        VersionChanges(str(running or ""), str(manager or ""), images, together),
        rolling.rollout(),
        canary_overrides=merge(requeue, {"compute": {"maxUnavailable": 1}}),
        rolling=requeue,
        chosen=rolling.chosen,
        # The setting's place is documented only from 8.0, so before that the upgrade does not count on it.
        requeues=names.is_8(description),
        disposable=[Ref("batch/v1", "Job", f"{description.name}-secret-job", description.namespace)],
        findings=[*(_other_clusters(description, manager, live) if manager else ()), *_conversion_probe(images)],
    )


def _operator(description: Description, live: Live) -> Version | None:
    if not description.operator.manage:
        return None
    where = operator.namespace(description)
    record = live.release(operator.RELEASE, where)
    manager = live.get(Ref("apps/v1", "Deployment", operator.MANAGER, where))
    running = Version.find(record.chart_version) if record else operator.chart_version(manager)
    return running if running != description.operator_version else None


def _requeue(description: Description) -> Object:
    """The requeue policy's overrides. They last only as long as the upgrade, so that `create` never requeues."""
    policy = description.upgrade.requeue
    if not policy.methods or description.version < _REQUEUES_FROM:
        return {}
    patterns = ",".join(f"^{re.escape(name)}$" for name in policy.partitions or policy.qos)
    if policy.after:
        method = {"method": "time", "timeLimit": f"{policy.after}s"}
    elif policy.partitions:
        method = {"method": "partition", "partitions": patterns}
    else:
        method = {"method": "qos", "qos": patterns}
    return nested(_POLICY, {"enabled": True, **method})


def _images(description: Description, desired: Desired, live: Live, new_release: bool) -> Iterator[ImageChange]:
    values, namespace = desired.files["values.yaml"], description.namespace

    def image(tier: ImageRole, name: str, running: str, *paths: tuple[str, ...]) -> Iterator[ImageChange]:
        if running:
            wanted = _wanted(description, running, dig(values, *paths[0], "image", default={}), new_release)
            pins = (nested((*path, "image"), image_values(running)) for path in paths)
            yield ImageChange(tier, name, running, wanted, merge({}, *pins))

    def deployed(container: str, *parts: str) -> str:
        found = (nodesets.deployment(description, live, part) for part in parts)
        return rolling.image_in(dig(next(filter(None, found), None), "spec", "template"), container)

    yield from image(ImageRole.ACCOUNTING, "slurmdbd", deployed("slurmdbd", "accounting"), ("accounting",))
    yield from image(ImageRole.CONTROLLER, "slurmctld", deployed("slurmctld", "controller"), ("controller",))
    if description.rest.enabled:
        yield from image(ImageRole.CONTROLLER, "slurmrestd", deployed("slurmrestd", "restd", "rest"), ("rest",))
    for key in compute.enabled(values):
        node_set = live.get(nodesets.workers(description, key, 0).ref)
        yield from image(ImageRole.WORKERS, f"group {key}", rolling.worker_image(node_set), ("compute", "nodes", key))
    if exec_target := desired.exec_targets.get(Daemon.LOGIN):
        pods = live.find("v1", "Pod", namespace, exec_target.pods)
        running = min((rolling.image_in(pod, exec_target.container) for pod in pods), default="")
        kinds = [("login", kind, "pod") for kind in ("groupPods", "userPods")]
        # Two kinds of pod with images of their own cannot be told apart here, so those go with the chart.
        if not names.is_8(description):
            yield from image(ImageRole.LOGIN, "login pods", running, ("login",))
        elif dig(values, *kinds[0], "image") == dig(values, *kinds[1], "image"):
            yield from image(ImageRole.LOGIN, "login pods", running, *kinds)


def _wanted(description: Description, running: str, given: Object, new_release: bool) -> str:
    """The image to come. The defaults are inside the chart, so what the values leave out follows from what runs."""
    now = image_values(running)
    repository, tag = now["repository"], now["tag"]
    if description.images.cuda_version:
        repository = re.sub(r"(?<=slurmd-cw-cu)[0-9]+", description.images.cuda_version.replace(".", ""), repository)
    if new_release:
        tag = re.sub(r"^v.*(?=-ubuntu)", versions.slurm_build(description.version), tag)
    return f"{given.get('repository') or repository}:{given.get('tag') or tag}"


def _conversion_probe(images: tuple[ImageChange, ...]) -> Iterator[Finding]:
    if any(each.converts and each.tier is ImageRole.ACCOUNTING for each in images):
        reason = (
            "Kubernetes restarts a slurmdbd that outlasts its start-up probe, even in a conversion. 8.x allows 1 h."
        )
        fix = "For a large database, purge old records first, or lengthen the probe in slipway_overrides.accounting."
        yield warning(Id.CONVERSION_PROBE, "slipway_database", reason, fix)


def _other_clusters(description: Description, running: Version, live: Live) -> Iterator[Finding]:
    def cluster(obj: Object) -> str:
        release = dig(obj, "metadata", "annotations", "meta.helm.sh/release-name")
        instance = dig(obj, "metadata", "labels", "app.kubernetes.io/instance")
        name = release or (description.name if names.ours(description, obj, "") else instance or Ref.of(obj).name)
        return f"{Ref.of(obj).namespace}/{name}"

    node_sets, built = (live.peek(API, kind) for kind in ("NodeSet", "SlurmCluster"))
    own = f"{description.namespace}/{description.name}"
    others = None if node_sets is None else [each for each in map(cluster, [*node_sets, *(built or ())]) if each != own]
    effect = "The new operator may restart its control plane, and roll its workers once idle."
    disrupts = running.series != description.operator_version.series
    return shared_operator(description, str(running), others, effect, disrupts)
