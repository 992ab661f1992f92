"""Makes the missing home directories, all with one command."""

from collections.abc import Iterator, Sequence

from ..._cluster.context import Cluster
from ..._core.findings import Finding, Id, hazard, warning
from ..._core.objects import Ref
from ..._core.plan import Action, Change, Impact, Plan
from ..._core.users import User, shown
from ..._core.wording import listed
from .home_paths import PATH, wanted
from .lookup import login_pod, worker_pod
from .pod_users import HomesReport, HomeState


def plan(cluster: Cluster, users: Sequence[User], *, make: bool = False, mounted: bool = True) -> Plan:
    """The missing homes, which are made if `make`. All may be missing unless running pods have the volume `mounted`."""
    access = cluster.desired.access
    if not (volume := access.home_volume) or not cluster.description.identity.create_homes:
        return Plan()
    homes, findings = wanted(users, access, volume)
    if not homes:
        return Plan(findings=tuple(findings))
    if pod := (login_pod(cluster) or worker_pod(cluster)) if mounted else None:
        report = pod.homes(volume, homes, make)
        paths = report.paths[HomeState.MADE if make else HomeState.MISSING]
        return Plan(_change(cluster, volume, paths), (*findings, *_findings(report)))
    if not mounted:
        paths = [home.path for home in homes]
        return Plan(_change(cluster, volume, paths, " that the volume may lack"), tuple(findings))
    reason = "No login or worker pod is ready, so the homes were not looked at."
    return Plan(findings=(*findings, warning(Id.HOMES_UNCHECKED, PATH, reason, "Run again when one is.")))


def _change(cluster: Cluster, volume: str, paths: Sequence[str], caveat: str = "") -> tuple[Change, ...]:
    detail = f"makes {len(paths)} home{'' if len(paths) == 1 else 's'}{caveat}: {listed(map(shown, paths))}"
    ref = Ref("slurm", "Homes", volume, cluster.description.namespace)
    change = Change(Action.CREATE, ref, after={"homes": list(paths)}, impact=Impact.NONE, detail=detail)
    return (change,) if paths else ()


def _findings(report: HomesReport) -> Iterator[Finding]:
    if unsafe := listed(map(shown, report.paths[HomeState.UNSAFE])):
        through = "a link, a file or a user's folder"
        reason = f"The way to these homes leads through {through}, so they are not made: {unsafe}."
        yield warning(Id.HOME_UNSAFE_PATH, PATH, reason, "Make them yourself, or correct the folders above them.")
    if failed := listed(map(shown, report.paths[HomeState.FAILED])):
        reason = f"These homes could not be made: {failed}. The pod says: {report.complaint.rstrip('.')}."
        fix = "Let root write to the volume, or make homes elsewhere and set slipway_identity.create_homes to false."
        yield hazard(Id.HOMES_FAILED, PATH, reason, fix)
