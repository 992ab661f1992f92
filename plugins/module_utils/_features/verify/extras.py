"""The check of metrics, and the user's own checks."""

from __future__ import annotations

from ..._clients.pod_exec import PodExec
from ..._config.description.verify import CustomCheck
from ..._core.findings import Id, blocker
from ..._platforms.base.interface import Daemon
from . import measurements, prober, probes
from .checks import Verdict
from .evidence import Evidence, no_pod
from .jobs import first_partition, nowhere
from .network import NoAnswer, http_request
from .people import submitter
from .probes import Fate, Probe


def metrics(evidence: Evidence) -> Verdict:
    try:
        status, text = http_request(evidence.seat(Daemon.CONTROLLER), evidence.settings.metrics_url or "")
    except NoAnswer as error:
        return Verdict("No answer", error.findings)
    if status != 200:
        reason = f"It answers with status {status}."
        return Verdict(
            "No answer", [blocker(Id.METRICS_MISSING, "slipway_verify.metrics_url", reason, "Check the URL.")]
        )
    return measurements.metrics(text, (evidence.description.name, evidence.config().get("ClusterName", "")))


def custom(check: CustomCheck, evidence: Evidence) -> Verdict:
    fix = check.fix or "Run the script there to see more."
    if check.where == "job":
        first = first_partition(evidence)
        if not (partition := check.partition or (first and first.name)):
            return nowhere(evidence, "a node")
        ran = prober.run(evidence, Probe(check.script, partition, small=False), fix=fix)
        return probes.verdict(_last_line(ran.job.said) if ran.job and ran.fate is Fate.FINISHED else "", [ran])
    seat = _seat(check, evidence)
    # On standard input, a script may hold a secret: arguments show in the API server's audit log.
    done = seat.bash(
        'script=$(cat); cd /tmp; eval "$script"', stdin=f"{check.script}\n", seconds=evidence.settings.run_time
    )
    if done.code:
        reason = f"In {seat} it ended with code {done.code}: {done.said}."
        return Verdict(
            f"Exit code {done.code}", [blocker(Id.CHECK_FAILED, f"slipway_verify.custom: {check.name}", reason, fix)]
        )
    return Verdict(_last_line(done.output))


def _seat(check: CustomCheck, evidence: Evidence) -> PodExec:
    if check.where == "controller":
        return evidence.seat(Daemon.CONTROLLER)
    if check.where == "login":
        evidence.seat(Daemon.LOGIN)  # Probes fall back on slurmctld's pod, which is not what was asked for.
        return submitter(evidence).seat
    if seat := next(iter(evidence.worker_seats().values()), None):
        return seat
    raise no_pod(evidence.namespace, "worker", [pod for group in evidence.groups() for pod in group.pods.values()])


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:120]
