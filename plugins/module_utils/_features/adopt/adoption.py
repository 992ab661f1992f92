"""From a running cluster, or the plugin's fields, to a description; and what a first `create` would do with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._cluster.clients import Clients
from ..._cluster.delivery.installation import read_installation
from ..._cluster.description import Hide, with_secrets
from ..._cluster.live import Snapshot
from ..._cluster.planning.stages import try_plan
from ..._config.description.cluster import DESCRIPTION, Description
from ..._config.description.reading import credentials, read_description
from ..._config.schema.containers import PREFIX
from ..._config.schema.scalars import HIDDEN
from ..._core.findings import Failure, Finding, Id, blocker, blockers, note, require, warning
from ..._core.objects import Object
from ..._core.plan import Impact, Plan
from ..._core.tree import leaves, merge
from ..._core.unquoted import AMBIGUOUS
from ..._core.wording import FEW
from ..._engine.gate import allowed, require_allowed
from ..._platforms import registry
from ..._platforms.base.adoption import DiscoveredCluster, Installation
from ..._platforms.base.interface import Live
from ..._platforms.base.platform import Capability
from ..create.planning import plan_cluster
from .discovery import choose, discover
from .matching import check_variables, match_values, without_defaults
from .redaction import Redactor

_COPIED = ("kubernetes", "charts", "allow", "timeout")
_PLACEHOLDERS = {"platform": next(iter(registry.PLATFORMS)), "version": "0.0.0", "name": "unnamed"}


@dataclass(frozen=True)
class AdoptionRequest:
    """What the host's variables say about the cluster to adopt. `settings` is the same, as they spell it."""

    description: Description
    settings: Mapping[str, Any]
    host: str

    @classmethod
    def of(cls, variables: Mapping[str, Any], host: str, hide: Hide) -> AdoptionRequest:
        defaults = variables.get("defaults")
        shared = defaults if isinstance(defaults, Mapping) else {}
        wanted = (*_PLACEHOLDERS, *_COPIED, "namespace", "output_dir")
        merged = merge(shared, variables)
        settings = {key: value for key, value in merged.items() if key in wanted and value not in (None, "")}
        # A fault in any other setting does not matter here, but a misspelt name may be meant for one of these.
        used = tuple(f"{PREFIX}{key}" for key in wanted)
        unclear = variables.get(AMBIGUOUS) or ()
        ambiguous = [each for each in unclear if each[0].replace("defaults.", "").startswith(used)]
        others = {**_without_settings(variables), "defaults": _without_settings(shared), AMBIGUOUS: ambiguous}
        description, faults = read_description({**others, **_PLACEHOLDERS, **settings, "discovered": False}, host)
        for secret in credentials(description):
            hide(secret)
        require(faults)
        return cls(description, settings, "" if host in ("localhost", "127.0.0.1") else host)

    def given(self, name: str) -> Any:
        return getattr(self.description, name) if name in self.settings else ""


def _without_settings(variables: Mapping[str, Any]) -> Object:
    return {key: value for key, value in variables.items() if key not in DESCRIPTION.settings}


@dataclass(frozen=True)
class Adoption:
    """A cluster as host variables with no credential. `first_create` is None with no cluster to plan against."""

    host: str
    variables: Object
    findings: list[Finding]
    first_create: Plan | None = None
    seamless: bool = True
    """Whether a first `create` would be accepted, and restart nothing."""


def adopt(
    clients: Clients, request: AdoptionRequest, files: Mapping[str, bytes], scrub: Callable[[str], str]
) -> Adoption:
    """Describes a running cluster. `scrub` takes out of a text what `clients` were told to hide."""
    if request.given("platform") in registry.PLATFORMS:
        registry.require_capability(request.description.platform, Capability.ADOPTION)
    clients.connect(request.description.kubernetes.options())
    live, namespace = Snapshot(clients.kube), request.description.namespace
    running = discover(live, [namespace] if namespace else [])
    found = choose(running, request.given("name"), request.given("platform"), request.host)
    origin = read_installation(found, live, files)
    if not origin.version and request.given("version"):
        origin = replace(origin, version=request.description.version)
    variables, findings = read_back(found, origin, live)
    copied = {key: request.settings[key] for key in _COPIED if key in request.settings}
    description, checked = check_variables(merge(variables, copied))
    plan = _first_create(clients, description, checked)
    scrubbed = (replace(each, reason=scrub(each.reason), fix=scrub(each.fix)) for each in plan.findings)
    plan = replace(plan, findings=tuple(scrubbed))
    known = [each.strip() for each in credentials(with_secrets(description, live, clients.hide)[0])]
    adoption = _for_host_vars(request, variables, known)
    warnings = list(_takeover_warnings(found, plan))
    findings += (*adoption.findings, *warnings)
    return replace(adoption, findings=findings, first_create=plan, seamless=not warnings)


def read_back(found: DiscoveredCluster, origin: Installation, live: Live) -> tuple[Object, list[Finding]]:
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
    variables, findings = match_values(reading, merge(known, {"adopted": adopted}, origin.variables), live)
    if variables.get("operator", {}).get("manage") is False:
        reason = "The operator is not a Helm release that create could keep exactly as it is, so it is left alone."
        fix = "Go on upgrading it as you installed it."
        findings.append(note(Id.OPERATOR_LEFT_ALONE, "slipway_operator.manage", reason, fix))
    return variables, [*origin.findings, *findings]


def convert(request: AdoptionRequest, fields: Mapping[str, Any]) -> Adoption:
    reading = registry.read_plugin_fields(fields, request.given("name"))
    findings = require(reading.findings)
    findings += require_allowed(request.description, check_variables(reading.variables)[1])
    adoption = _for_host_vars(request, dict(reading.variables), [])
    return replace(adoption, findings=[*findings, *adoption.findings])


def _first_create(clients: Clients, description: Description, checked: list[Finding]) -> Plan:
    refused = blockers(allowed(description, checked))
    plan = Plan(findings=tuple(checked)) if refused else try_plan(lambda: plan_cluster(clients, description).whole)
    return Plan(plan.changes, tuple(allowed(description, plan.findings)))


def _for_host_vars(request: AdoptionRequest, variables: Object, known: list[str]) -> Adoption:
    host = request.host or variables["name"]
    copied = without_defaults({**_PLACEHOLDERS, **request.settings})
    sections = {key: copied[key] for key in _COPIED if key in copied}
    omitted = [key for key, section in sections.items() if _is_private(key, section)]
    short = without_defaults(merge(variables, {key: sections[key] for key in sections if key not in omitted}))
    redactor = Redactor(host, known)
    written = redactor.redacted({key: value for key, value in short.items() if key not in omitted})
    reason, fix = "It holds a credential or a local file, so it was not written.", "Keep it in your own inventory."
    findings = [note(Id.SECTION_NOT_WRITTEN, f"slipway_{key}", reason, fix) for key in omitted]
    for name, place in redactor.places.items():
        reason = f"The running value may hold a credential, so the variable {name} stands in its place."
        fix = "Define it, with Vault, as the value that runs."
        findings.append(warning(Id.CREDENTIAL_WITHHELD, f"slipway_{place}", reason, fix))
    return Adoption(host, written, findings)


def _is_private(key: str, section: Any) -> bool:
    """Whether the section holds a credential or a local file. A host's section hides all of a group's."""
    if any(value == HIDDEN for _, value in leaves(section)):
        return True
    # A local file's path may have been changed on its way to where the module runs.
    places = ("repository", "crds", "operator", "cluster", "ca_file")
    return key == "charts" and any("://" not in section.get(name, "://") for name in places)


def _takeover_warnings(found: DiscoveredCluster, plan: Plan) -> Iterator[Finding]:
    if refusals := blockers(plan.findings):
        reason = f"The first create would be refused: {' '.join(map(str, refusals[:FEW]))}"
        yield warning(Id.TAKEOVER_REFUSED, str(found), reason, "Correct these, then run the plan playbook.")
    if costly := [change for change in plan.changes if change.impact is not Impact.NONE]:
        listed = "; ".join(f"{each.action} {each.ref} ({each.detail or each.impact})" for each in costly[:FEW])
        reason = f"The first create would do more than take over: {listed}."
        fix = "Run the plan playbook with --diff. Objects that were edited by hand differ from their values."
        yield warning(Id.TAKEOVER_DISRUPTS, str(found), reason, fix)
