"""The check that slurmrestd takes a job with a token."""

from __future__ import annotations

import json
import re
import time
from functools import partial

from ..._clients.pod_exec import PodExec
from ..._core.findings import Id, blocker, warning
from ..._core.tree import dig
from ..._platforms.base.interface import Daemon
from . import prober, probes
from .checks import Verdict, skipped
from .evidence import Evidence
from .jobs import first_partition, nowhere
from .network import NoAnswer, http_request
from .people import own_user, submitter
from .probes import JOB_NAME, Fate, Outcome, Probe

_PATH = "slipway_rest"
_PORT = 6820
_TOKEN_SECONDS = 300


def rest(evidence: Evidence) -> Verdict:
    if Daemon.REST not in evidence.desired.exec_targets and not evidence.description.rest.enabled:
        return skipped("No slurmrestd")
    if not (partition := first_partition(evidence)):
        return nowhere(evidence, "a node")
    who = submitter(evidence)
    probe = Probe("true", partition.name, partition.min_nodes)

    def attempt(user: str) -> tuple[str, Outcome]:
        done = prober.run(evidence, probe, partial(_submit, evidence, who.own, user))
        return f"Job {done.job.id} of {user}" if done.job else "No job", done

    summary, done = attempt(who.user.name)
    # Some platforms never give slurmctld the directory. A second job tells that from a broken slurmrestd.
    foreseen = who.seat != who.own and not evidence.desired.access.everywhere and not evidence.settings.user
    if foreseen and done.fate is Fate.FAILED and done.finding:
        limit = f"slurmctld does not read the directory, so its users' REST jobs fail. {done.finding.reason}"
        summary, done = attempt(own_user(who.own).name)
        if done.fate is Fate.FINISHED:
            fix = "Have them submit from a login pod. If nobody needs slurmrestd, skip this check."
            return Verdict(summary, [warning(Id.REST_WITHOUT_DIRECTORY, _PATH, limit, fix)])
    return probes.verdict(summary, [done])


def _failed(id: Id, reason: str, fix: str) -> Outcome:
    return Outcome(Fate.FAILED, finding=blocker(id, _PATH, reason, fix))


def _address(evidence: Evidence) -> str | None:
    for service in evidence.services(Daemon.REST):
        spec = service["spec"]
        ports = spec.get("ports") or [{}]
        port = next((each for each in ports if _PORT in (each.get("port"), each.get("targetPort"))), ports[0])
        # A headless Service's name is the pods' own addresses, and no port is translated.
        number = port.get("targetPort" if spec.get("clusterIP") == "None" else "port")
        host = f"{service['metadata']['name']}.{evidence.namespace}.svc"
        return f"http://{host}:{number if isinstance(number, int) else _PORT}"
    return None


def _submit(evidence: Evidence, seat: PodExec, user: str, probe: Probe) -> str | Outcome:
    if not (address := _address(evidence)):
        return _failed(Id.REST_SILENT, "No Service leads to slurmrestd.", "Run the create playbook.")
    issued = evidence.seat(Daemon.CONTROLLER).exec_or_kill(
        "scontrol", "token", f"username={user}", f"lifespan={_TOKEN_SECONDS}"
    )
    if not (token := re.search(r"^SLURM_JWT=(\S+)", issued.output, flags=re.MULTILINE)):
        return _failed(Id.NO_TOKEN, f"slurmctld issues no token: {issued.said}.", "Check AuthAltTypes and the JWT key.")
    evidence.cluster.clients.hide(token[1])
    headers = {"X-SLURM-USER-TOKEN": token[1], "Accept": "application/json"}
    try:
        status, text = http_request(seat, f"{address}/openapi/v3", headers)
        if versions := re.findall(r'/v0\.0\.([0-9]+)\\?/job\\?/submit"', text):
            url = f"{address}/slurm/v0.0.{max(map(int, versions))}/job/submit"
            status, text = http_request(seat, url, headers, json.dumps(_request(evidence, probe)))
    except NoAnswer as error:
        return _failed(Id.REST_SILENT, f"{error.findings[0].path}: {error.findings[0].reason}", error.findings[0].fix)
    job, complaint = _answer(text)
    if job:
        return job
    reason = f"slurmrestd refuses a job of {user} ({status}): {complaint}."
    if evidence.partitions()[probe.partition].restricted:
        return prober.refused(evidence, probe, reason)
    return _failed(Id.REST_REFUSED, reason, "Look at slurmrestd's log, and check that slurmctld knows the user.")


def _request(evidence: Evidence, probe: Probe) -> dict[str, object]:
    options = (option.removeprefix("--").partition("=") for option in evidence.settings.job_options)
    given = {key: value for key, _, value in options}
    job: dict[str, object] = {
        "name": JOB_NAME,
        "script": probe.batch_script,
        "partition": probe.partition,
        "minimum_nodes": probe.nodes,
        "time_limit": {"set": True, "number": 1},
        "deadline": int(time.time()) + prober.deadline_seconds(evidence),
        "memory_per_node": {"set": True, "number": prober.small_memory(evidence, probe)},
        "current_working_directory": "/tmp",
        "standard_output": "/dev/null",
        "environment": ["PATH=/usr/local/bin:/usr/bin:/bin"],
        **{key: given[key] for key in ("account", "qos", "reservation", "wckey") if key in given},
    }
    return {"job": job}


def _answer(text: str) -> tuple[str, str]:
    """The job's id, or the server's complaint."""
    try:
        answer = json.loads(text)
    except ValueError:
        answer = None
    said = (filter(None, (each.get("description"), each.get("error"))) for each in dig(answer, "errors", default=[]))
    complaint = "; ".join(map(": ".join, said)) or " ".join(text.split())
    return str(dig(answer, "job_id") or ""), complaint[:400].rstrip(".")
