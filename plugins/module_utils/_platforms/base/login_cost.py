"""What login pods cost, and the text that stands for a user or group in their Services."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from ..._core.findings import Finding, Id, note
from ..._core.quantity import amount, cpu_text, size_text


@dataclass(frozen=True)
class LoginLoad:
    """A number of login pods with the same requests, and their load balancers."""

    pods: int
    cpu: object
    memory: object
    load_balancers: int


def cost(loads: Iterable[LoginLoad], caveat: str = "") -> Finding:
    loads = list(loads)
    pods = sum(load.pods for load in loads)
    cpus = sum((load.pods * amount(load.cpu or 0) for load in loads), Fraction())
    memory = sum((load.pods * amount(load.memory or 0) for load in loads), Fraction())
    balancers = sum(load.load_balancers for load in loads)
    reserved = f", {_many(cpu_text(cpus), 'CPU')}, {size_text(memory)} of memory" if cpus or memory else ""
    total = f"Login takes {_many(pods, 'pod')}{reserved} and {_many(balancers, 'load balancer')}."
    fix = "To spend less, lower the resources, turn off user_pods or choose another Service type."
    return note(Id.LOGIN_COST, "slipway_login", f"{total} {caveat}".strip(), fix)


def _many(count: object, noun: str) -> str:
    return f"{count} {noun}{'' if str(count) == '1' else 's'}"


def for_entity(entries: Mapping[str, str], name: str) -> dict[str, str]:
    """The entries with `%s` as the name, and `%h` as the first seven digits of its SHA-256."""
    digest = hashlib.sha256(name.encode()).hexdigest()[:7]
    return {key: value.replace("%h", digest).replace("%s", name) for key, value in entries.items()}
