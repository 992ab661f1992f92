"""The check that the login pods can be reached."""

from collections.abc import Iterator

from ..._core.findings import Finding, Id, blocker, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._core.wording import counted
from ..._platforms.base.interface import Daemon
from .context import CheckContext
from .network import SSH_PORT, banners, service_port
from .verdict import Verdict, inconclusive, skipped


def login(context: CheckContext) -> Verdict:
    """Connects to each Service from slurmctld's pod, as source ranges may rightly keep this machine out."""
    if Daemon.LOGIN not in context.desired.exec_targets:
        return skipped("No login pods")
    services = [each for each in context.services(Daemon.LOGIN) if each["spec"].get("clusterIP") not in (None, "None")]
    if not services:
        reason = "No Service leads to a login pod."
        missing = warning(Id.LOGIN_NO_SERVICE, "slipway_login", reason, "Name a login group that has members.")
        return inconclusive("No Services", missing)
    addresses = [(each["spec"]["clusterIP"], service_port(each, SSH_PORT)["port"]) for each in services]
    answers = banners(context.shell(Daemon.CONTROLLER), addresses)
    findings: list[Finding] = []
    for service, address in zip(services, addresses, strict=True):
        findings += _service(context, service, answers.get(address, ""))
    return Verdict(counted(len(services), "Service"), findings)


def _service(context: CheckContext, service: Object, banner: str) -> Iterator[Finding]:
    subject, pods = str(Ref.of(service)), context.selected_pods(service, Daemon.LOGIN)
    if not banner.startswith("SSH-") and (pods or context.description.login.replicas != 0):
        if any(pod.ready for pod in pods):
            why = banner.removeprefix("bash: ") or "no answer in 10 s"
        else:
            why = next((pod.troubles[0] for pod in pods if pod.troubles), "its selector matches no ready login pod")
        fix = "Check the Service's selector and port, and sshd's log."
        yield blocker(Id.LOGIN_SILENT, subject, f"No SSH server answers behind it: {why}.", fix)
    if service["spec"].get("type") == "LoadBalancer" and not dig(service, "status", "loadBalancer", "ingress"):
        fix = "Look at the Service's events, and at the quota of addresses."
        yield blocker(Id.LOGIN_NO_ADDRESS, subject, "Its load balancer has no address.", fix)
