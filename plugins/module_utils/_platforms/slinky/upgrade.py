"""Upgrading Slinky. Neither chart nor operator keeps Slurm's order, so each image is pinned until its turn."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._core.findings import Finding
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge, nested
from ..._core.version import Version, image_values
from ..._kubernetes.pod_spec import container_of
from ..._kubernetes.pod_trouble import is_current
from ..base.interface import Desired, Live, Part
from ..base.upgrade import ManualRoll, Rollout, UpgradeStrategy, shared_operator
from ..base.version_changes import ImageChange, ImageRole, VersionChanges
from . import names, operator, workloads
from .values import enabled, pod_sets

_ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
_ROLLOUT = Rollout(
    finished=workloads.node_set_rolled_out,
    image=lambda node_set: str(dig(node_set, "spec", "slurmd", "image")),
    outdated=lambda pod, node_set: not is_current(pod, node_set, []),
)


def upgrade_strategy(description: Description, desired: Desired, live: Live) -> UpgradeStrategy:
    values = desired.files["values.yaml"]
    running = names.chart_version(live.get(names.ref(description, "Controller")))
    operator = _operator(description, desired, live)
    on_delete = {"nodesets": dict.fromkeys(enabled(values, "nodesets"), _ON_DELETE)}
    return UpgradeStrategy(
        VersionChanges(
            version=str(running) if running and running != description.version else "",
            operator=str(operator or ""),
            images=tuple(_images(description, values, live)),
        ),
        _ROLLOUT,
        canary_overrides=on_delete,
        rolling=on_delete,
        manual_roll=ManualRoll({"spec": _ON_DELETE}, f"{names.OWN_REASONS}Pod is terminating", _may_reopen),
        findings=list(_other_clusters(description, operator, live)) if operator else [],
    )


def _may_reopen(pod: Object) -> bool:
    """Whether the operator may undrain the pod's node. Under 1.1 the preStop hook deletes the node, so it cannot."""
    cordoned = dig(pod, "metadata", "annotations", "nodeset.slinky.slurm.net/pod-cordon") == "true"
    hook = dig(container_of(pod["spec"], "slurmd"), "lifecycle", "preStop", "exec", "command", default=[])
    return (cordoned or "deletionTimestamp" in pod["metadata"]) and "scontrol delete" not in " ".join(hook)


def _operator(description: Description, desired: Desired, live: Live) -> Version | None:
    """The release that the managed CRDs or operator run, unless both are as described."""
    managed = {stage.release.name for stage in desired.stages if stage.part is Part.OPERATOR and stage.release}
    parts = {operator.CRDS: live.peek_one(operator.NODE_SET_CRD), operator.OPERATOR: operator.deployments(live)}
    versions = (names.chart_version(each) for name, found in parts.items() if name in managed for each in found or ())
    return max((each for each in versions if each and each != description.operator_version), default=None)


def _images(description: Description, values: Object, live: Live) -> Iterator[ImageChange]:
    def image(tier: ImageRole, name: str, ref: Ref, *keys: str, also: tuple[str, ...] = ()) -> Iterator[ImageChange]:
        running, wanted = dig(live.get(ref), "spec", keys[-1], "image"), dig(values, *keys, "image")
        if running and wanted:
            # The chart prefers a digest to the tag.
            kept = {**image_values(running), **({"digest": None} if dig(wanted, "digest") else {})}
            pins = (nested((*path, "image"), kept) for path in (keys, also) if path)
            yield ImageChange(tier, name, running, _reference(wanted), merge({}, *pins))

    accounting, controller, rest = (names.ref(description, kind) for kind in ("Accounting", "Controller", "RestApi"))
    yield from image(ImageRole.ACCOUNTING, "slurmdbd", accounting, "accounting", "slurmdbd")
    sidecar = ("controller", "reconfigure")
    yield from image(ImageRole.CONTROLLER, "slurmctld", controller, "controller", "slurmctld", also=sidecar)
    yield from image(ImageRole.CONTROLLER, "slurmrestd", rest, "restapi", "slurmrestd")
    for ref, section, key, container in pod_sets(description, values):
        tier, noun = (ImageRole.WORKERS, "group") if section == "nodesets" else (ImageRole.LOGIN, "login set")
        yield from image(tier, f"{noun} {key}", ref, section, key, container)


def _reference(image: Object | str) -> str:
    if isinstance(image, str):
        return image
    repository = image.get("repository")
    return f"{repository}@{image['digest']}" if image.get("digest") else f"{repository}:{image.get('tag')}"


def _other_clusters(description: Description, running: Version, live: Live) -> Iterator[Finding]:
    found, own = live.peek(names.API, "Controller"), names.ref(description, "Controller")
    others = None if found is None else [f"{ref.namespace}/{ref.name}" for ref in map(Ref.of, found) if ref != own]
    disrupts = running.series != description.operator_version.series
    effect = (
        "There, slurmctld restarts with other defaults, every worker rolls once idle, and Helm 4 refuses the old chart."
        if disrupts
        else "Its daemons go on running."
    )
    return shared_operator(description, str(running), others, effect, disrupts)
