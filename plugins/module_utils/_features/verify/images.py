"""The check that the daemons run the same builds."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from ..._core.findings import Failure, Finding, Id, warning
from ..._core.version import slurm_release
from ..._core.wording import counted, listed_few
from ..._platforms.base.interface import Daemon
from . import nodes
from .context import CheckContext
from .pods import Container
from .verdict import Verdict


def images(context: CheckContext) -> Verdict:
    queue = []
    with suppress(Failure):  # The jobs only add to the explanation.
        queue = context.queue()
    findings = [finding for group in context.groups() for finding in nodes.mixed_images(group, queue)]
    running: dict[str, set[Container]] = defaultdict(set)
    for daemon, exec_target in context.desired.exec_targets.items():
        if daemon is not Daemon.DATABASE:
            for pod in context.daemon_pods(daemon):
                running[daemon.value].update(_bare(pod.containers.get(exec_target.container)))
    for group in context.groups():
        for pod in group.pods.values():
            running[f"group {group.name}"].update(_bare(pod.containers.get(group.container)))
    findings += [*_moved_tags(running), *_mixed_releases(running)]
    return Verdict(counted(len({each.image for found in running.values() for each in found}), "image"), findings)


def _bare(container: Container | None) -> list[Container]:
    return [Container(container.image, container.digest)] if container else []


def _moved_tags(running: dict[str, set[Container]]) -> Iterator[Finding]:
    digests: dict[str, dict[str, str]] = defaultdict(dict)
    for who, found in running.items():
        for each in (each for each in found if each.digest):
            digests[each.image][each.digest] = f"{each.digest[:19]} in {who}"
    for image, users in digests.items():
        if len(users) > 1:
            reason = f"The image {image} runs in several builds: {listed_few(users.values())}."
            yield warning(Id.TAG_MOVED, "slipway_images", reason, "Pin the image by its digest.")


def _mixed_releases(running: dict[str, set[Container]]) -> Iterator[Finding]:
    releases: dict[str, list[str]] = defaultdict(list)
    for who, found in running.items():
        for release in filter(None, {slurm_release(each.image) for each in found}):
            releases[release].append(who)
    if len(releases) > 1:
        which = "; ".join(f"{release} in {listed_few(who)}" for release, who in sorted(releases.items()))
        reason = f"The images are of several Slurm releases: {which}."
        yield warning(Id.MIXED_RELEASES, "slipway_images", reason, "Finish the upgrade.")
