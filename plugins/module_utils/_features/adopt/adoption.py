"""From a running cluster, or the plugin's fields, to a description; and what a first `create` would do with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.description import Hide, with_secrets
from ..._cluster.live import Snapshot
from ..._cluster.planning.stages import attempt
from ..._config.description.cluster import Description
from ..._config.description.reading import credentials, read_description
from ..._config.schema.containers import PREFIX
from ..._config.schema.scalars import HIDDEN
from ..._core.findings import Failure, Finding, Id, apply_allow_list, blocker, blockers, note, require, warning
from ..._core.objects import Object
from ..._core.plan import Impact, Plan
from ..._core.tree import leaves, merge
from ..._platforms import registry
from ..._platforms.base.adoption import Found, Origin
from ..._platforms.base.interface import Live
from ..._platforms.slinky import plugin_fields
from ..create.planning import plan_cluster
from .discovery import choose, discover
from .fitting import described, fit, in_short
from .origin import origin_of
from .redaction import Concealer

_CARRIED = ("kubernetes", "charts", "allow", "timeout")
_REQUIRED = {"platform": "slinky", "version": "0.0.0", "name": "unnamed"}
_SHOWN = 5


@dataclass(frozen=True)
class Request:
    """What the host's variables say about the cluster to adopt. `said` is the same, as they spell it."""

    description: Description
    said: Mapping[str, Any]
    host: str

    @classmethod
    def of(cls, variables: Mapping[str, Any], host: str, hide: Hide) -> Request:
        shared = variables.get("defaults")
        merged = merge(shared if isinstance(shared, Mapping) else {}, variables)
        wanted = (*_REQUIRED, *_CARRIED, "namespace", "output_dir")
        said = {key: value for key, value in merged.items() if key in wanted and value not in (None, "")}
        description, faults = read_description({**_REQUIRED, **said})
        used = tuple(f"{PREFIX}{key}" for key in wanted)
        misspelt = (
            each
            for each in read_description({**variables, "discovered": False}, host)[1]
            if each.id == Id.CONTEXT_UNREACHABLE
            or (each.id == Id.UNKNOWN_KEY and "." not in each.path)
            or (each.id == Id.AMBIGUOUS_VALUE and each.path.replace("defaults.", "").startswith(used))
        )
        for secret in credentials(description):
            hide(secret)
        require([*faults, *misspelt])
        return cls(description, said, "" if host in ("localhost", "127.0.0.1") else host)

    def given(self, name: str) -> Any:
        return getattr(self.description, name) if name in self.said else ""


@dataclass(frozen=True)
class Adoption:
    """`variables` hold no credential. `first_create` is None where there was no cluster to plan against."""

    host: str
    variables: Object
    findings: list[Finding]
    first_create: Plan | None = None

    @property
    def seamless(self) -> bool:
        return not any(each.id in (Id.TAKEOVER_REFUSED, Id.TAKEOVER_DISRUPTS) for each in self.findings)


def adopt(clients: Clients, request: Request, files: Mapping[str, bytes], scrub: Callable[[str], str]) -> Adoption:
    """`scrub` takes out of a text what `clients` were told to hide."""
    clients.connect(request.description.kubernetes.options())
    live, namespace = Snapshot(clients.kube), request.description.namespace
    running = discover(live, [namespace] if namespace else [])
    found = choose(running, request.given("name"), request.given("platform"), request.host)
    origin = origin_of(found, live, files)
    if not origin.version and request.given("version"):
        origin = replace(origin, version=request.description.version)
    variables, findings = read_back(found, origin, live)
    carried = {key: request.said[key] for key in _CARRIED if key in request.said}
    description, checked = described(merge(variables, carried))
    plan = _first_create(clients, description, checked)
    said = (replace(each, reason=scrub(each.reason), fix=scrub(each.fix)) for each in plan.findings)
    plan = replace(plan, findings=tuple(said))
    known = [each.strip() for each in credentials(with_secrets(description, live, clients.hide)[0])]
    adoption = _written(request, variables, known)
    return replace(adoption, findings=[*findings, *adoption.findings, *_verdict(found, plan)], first_create=plan)


def read_back(found: Found, origin: Origin, live: Live) -> tuple[Object, list[Finding]]:
    """The variables that give the values that run."""
    if not origin.version:
        reason = "Nothing in the cluster says which release it runs."
        raise Failure(blocker(Id.VERSION_UNKNOWN, str(found), reason, "Set slipway_version to it."))
    known = {"platform": found.platform, "version": str(origin.version), "name": found.name}
    known["namespace"] = found.namespace
    bare, faults = read_description({**known, "delivery": origin.variables.get("delivery")})
    require(faults)
    reading = registry.PLATFORMS[found.platform].read_back(bare, origin, live)
    adopted = {"version": known["version"], "format": 2}
    variables, findings = fit(reading, merge(known, {"adopted": adopted}, origin.variables), live)
    return variables, [*origin.findings, *findings, *_left_alone(variables)]


def convert(request: Request, fields: Mapping[str, Any]) -> Adoption:
    reading = plugin_fields.read(fields, request.given("name"))
    findings = require(reading.findings)
    findings += require(described(reading.variables)[1], request.description.allow, "slipway_allow")
    adoption = _written(request, dict(reading.variables), [])
    return replace(adoption, findings=[*findings, *adoption.findings])


def _first_create(clients: Clients, description: Description, checked: list[Finding]) -> Plan:
    refused = blockers(apply_allow_list(checked, description.allow))
    plan = Plan(findings=tuple(checked)) if refused else attempt(lambda: plan_cluster(clients, description).whole)
    return Plan(plan.changes, tuple(apply_allow_list(plan.findings, description.allow, "slipway_allow")))


def _written(request: Request, variables: Object, known: list[str]) -> Adoption:
    host = request.host or variables["name"]
    carried = in_short({**_REQUIRED, **request.said})
    sections = {key: carried[key] for key in _CARRIED if key in carried}
    staying = [key for key, section in sections.items() if _stays_behind(key, section)]
    short = in_short(merge(variables, {key: sections[key] for key in sections if key not in staying}))
    concealer = Concealer(host, known)
    written = concealer.concealed({key: value for key, value in short.items() if key not in staying})
    findings = [
        *(_stayed(key) for key in staying),
        *(_to_define(name, place) for name, place in concealer.places.items()),
    ]
    return Adoption(host, written, findings)


def _stays_behind(key: str, section: Any) -> bool:
    """A host's section replaces the inventory's whole, so it is written whole or not at all."""
    if any(value == HIDDEN for _, value in leaves(section)):
        return True
    # A local file's path may have been changed on its way to where the module runs.
    places = ("repository", "crds", "operator", "cluster", "ca_file")
    return key == "charts" and any("://" not in section.get(name, "://") for name in places)


def _stayed(key: str) -> Finding:
    reason = "It holds a credential or a local file, so it was not written."
    return note(Id.SECTION_NOT_WRITTEN, f"slipway_{key}", reason, "Keep it in your own inventory.")


def _to_define(name: str, place: str) -> Finding:
    reason = f"The running value may hold a credential, so the variable {name} stands in its place."
    return warning(Id.CREDENTIAL_WITHHELD, f"slipway_{place}", reason, "Define it, with Vault, as the value that runs.")


def _left_alone(variables: Object) -> Iterator[Finding]:
    if variables.get("operator", {}).get("manage") is False:
        reason = "The operator is not a Helm release that create could keep exactly as it is, so it is left alone."
        yield note(Id.OPERATOR_LEFT_ALONE, "slipway_operator.manage", reason, "Go on upgrading it as you installed it.")


def _verdict(found: Found, plan: Plan) -> Iterator[Finding]:
    if refusals := blockers(plan.findings):
        reason = f"The first create would be refused: {' '.join(map(str, refusals[:_SHOWN]))}"
        yield warning(Id.TAKEOVER_REFUSED, str(found), reason, "Settle these, then run the plan playbook.")
    if costly := [change for change in plan.changes if change.impact is not Impact.NONE]:
        listed = "; ".join(f"{each.action} {each.ref} ({each.detail or each.impact})" for each in costly[:_SHOWN])
        reason = f"The first create would do more than take over: {listed}."
        fix = "Run the plan playbook with --diff. Objects that were edited by hand differ from their values."
        yield warning(Id.TAKEOVER_DISRUPTS, str(found), reason, fix)
