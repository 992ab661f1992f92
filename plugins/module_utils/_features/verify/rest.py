"""The check that slurmrestd takes a job with a token."""

import json
import re
from functools import partial

from ..._clients.pod_exec import PodExec
from ..._core.findings import Id, blocker, warning
from ..._core.objects import Object
from ..._core.tree import dig
from ..._platforms.base.interface import Daemon
from . import prober, probes
from .context import CheckContext
from .jobs import first_partition, no_nodes
from .network import NoAnswer, http_request, service_port
from .probes import JOB_NAME, Probe, ProbeResult, ProbeStatus
from .users import own_user, submitter
from .verdict import Verdict, skipped

_PATH = "slipway_rest"
_PORT = 6820
_TOKEN_SECONDS = 300


def rest(context: CheckContext) -> Verdict:
    if Daemon.REST not in context.desired.exec_targets and not context.description.rest.enabled:
        return skipped("No slurmrestd")
    if not (partition := first_partition(context)):
        return no_nodes(context, "a node")
    who = submitter(context)
    probe = Probe("true", partition.name, partition.min_nodes)

    def attempt(user: str) -> tuple[str, ProbeResult]:
        done = prober.run(context, probe, partial(_submit, context, who.own_shell, user))
        return f"Job {done.job.id} of {user}" if done.job else "No job", done

    summary, done = attempt(who.user.name)
    # Some platforms never give slurmctld the directory. A second job tells that from a broken slurmrestd.
    expected = who.shell != who.own_shell and not context.desired.access.everywhere and not context.settings.user
    if expected and done.status is ProbeStatus.FAILED and done.finding:
        limit = f"slurmctld does not read the directory, so its users' REST jobs fail. {done.finding.reason}"
        summary, done = attempt(own_user(who.own_shell).name)
        if done.finished:
            fix = "Have them submit from a login pod. If nobody needs slurmrestd, skip this check."
            return Verdict(summary, [warning(Id.REST_WITHOUT_DIRECTORY, _PATH, limit, fix)])
    return probes.verdict(summary, [done])


def _failed(id: Id, reason: str, fix: str) -> ProbeResult:
    return ProbeResult(ProbeStatus.FAILED, finding=blocker(id, _PATH, reason, fix))


def _address(service: Object, namespace: str) -> str:
    # A headless Service's name is the pods' own addresses, and no port is translated.
    number = service_port(service, _PORT).get("targetPort" if service["spec"].get("clusterIP") == "None" else "port")
    return f"http://{service['metadata']['name']}.{namespace}.svc:{number if isinstance(number, int) else _PORT}"


def _submit(context: CheckContext, shell: PodExec, user: str, probe: Probe) -> str | ProbeResult:
    if not (services := context.services(Daemon.REST)):
        return _failed(Id.REST_SILENT, "No Service leads to slurmrestd.", "Run the create playbook.")
    address, controller = _address(services[0], context.namespace), context.shell(Daemon.CONTROLLER)
    issued = controller.exec_or_kill("scontrol", "token", f"username={user}", f"lifespan={_TOKEN_SECONDS}")
    if not (token := re.search(r"^SLURM_JWT=(\S+)", issued.output, flags=re.MULTILINE)):
        return _failed(Id.NO_TOKEN, f"slurmctld issues no token: {issued.said}.", "Check AuthAltTypes and the JWT key.")
    context.cluster.clients.hide(token[1])
    headers = {"X-SLURM-USER-TOKEN": token[1], "Accept": "application/json"}
    try:
        status, text = http_request(shell, f"{address}/openapi/v3", headers)
        if versions := re.findall(r'/v0\.0\.([0-9]+)\\?/job\\?/submit"', text):
            url = f"{address}/slurm/v0.0.{max(map(int, versions))}/job/submit"
            status, text = http_request(shell, url, headers, json.dumps({"job": _job(context, probe)}))
    except NoAnswer as error:
        return _failed(Id.REST_SILENT, f"{error.findings[0].path}: {error.findings[0].reason}", error.findings[0].fix)
    job, complaint = _answer(text)
    if job:
        return job
    reason = f"slurmrestd refuses a job of {user} ({status}): {complaint}."
    if context.partitions()[probe.partition].restricted:
        return prober.refused(context, probe, reason)
    return _failed(Id.REST_REFUSED, reason, "Look at slurmrestd's log, and check that slurmctld knows the user.")


def _job(context: CheckContext, probe: Probe) -> dict[str, object]:
    options = (option.removeprefix("--").partition("=") for option in context.settings.job_options)
    given = {key: value for key, _, value in options}
    return {
        "name": JOB_NAME,
        "script": probe.batch_script,
        "partition": probe.partition,
        "minimum_nodes": probe.nodes,
        "time_limit": {"set": True, "number": 1},
        "deadline": int(context.clock.now().timestamp()) + prober.deadline_seconds(context),
        "memory_per_node": {"set": True, "number": prober.small_memory(context, probe)},
        "current_working_directory": "/tmp",
        "standard_output": "/dev/null",
        "environment": ["PATH=/usr/local/bin:/usr/bin:/bin"],
        **{key: given[key] for key in ("account", "qos", "reservation", "wckey") if key in given},
    }


def _answer(text: str) -> tuple[str, str]:
    """The job's id, or the server's complaint."""
    try:
        answer = json.loads(text)
    except ValueError:
        answer = None
    said = (filter(None, (each.get("description"), each.get("error"))) for each in dig(answer, "errors", default=[]))
    complaint = "; ".join(map(": ".join, said)) or " ".join(text.split())
    return str(dig(answer, "job_id") or ""), complaint[:400].rstrip(".")
