"""The check of metrics, and the user's own checks."""

from ..._clients.pod_exec import PodExec
from ..._config.description.verify import CustomCheck
from ..._core.findings import Id, blocker
from ..._platforms.base.interface import Daemon
from . import measurements, prober, probes
from .context import CheckContext, no_pod
from .jobs import first_partition, no_nodes
from .network import NoAnswer, http_request
from .probes import Probe
from .users import submitter
from .verdict import Verdict

# On standard input, a script may hold a secret: arguments show in the API server's audit log.
_RUN_STDIN = 'script=$(cat); cd /tmp; eval "$script"'


def metrics(context: CheckContext) -> Verdict:
    try:
        status, text = http_request(context.shell(Daemon.CONTROLLER), context.settings.metrics_url or "")
    except NoAnswer as error:
        return Verdict("No answer", error.findings)
    if status != 200:
        reason = f"It answers with status {status}."
        missing = blocker(Id.METRICS_MISSING, "slipway_verify.metrics_url", reason, "Check the URL.")
        return Verdict("No answer", [missing])
    return measurements.metrics(text, (context.description.name, context.config().get("clustername", "")))


def custom(check: CustomCheck, context: CheckContext) -> Verdict:
    fix = check.fix or "Run the script there to see more."
    if check.where == "job":
        first = first_partition(context)
        if not (partition := check.partition or (first and first.name)):
            return no_nodes(context, "a node")
        ran = prober.run(context, Probe(check.script, partition, small=False), fix=fix)
        return probes.verdict(_last_line(ran.finished.said) if ran.finished else "", [ran])
    shell = _shell(check, context)
    done = shell.bash(_RUN_STDIN, stdin=f"{check.script}\n", seconds=context.settings.run_time)
    if done.code:
        reason = f"In {shell} it ended with code {done.code}: {done.said}."
        failed = blocker(Id.CHECK_FAILED, f"slipway_verify.custom: {check.name}", reason, fix)
        return Verdict(f"Exit code {done.code}", [failed])
    return Verdict(_last_line(done.output))


def _shell(check: CustomCheck, context: CheckContext) -> PodExec:
    if check.where == "controller":
        return context.shell(Daemon.CONTROLLER)
    if check.where == "login":
        context.shell(Daemon.LOGIN)  # Probes fall back on slurmctld's pod, which is not what was asked for.
        return submitter(context).shell
    if shell := next(iter(context.worker_shells().values()), None):
        return shell
    raise no_pod(context.namespace, "worker", [pod for group in context.groups() for pod in group.pods.values()])


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:120]
