"""The two published shapes of SunkCluster. Where there is a cluster, the schema that it serves decides."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..._config.description.cluster import Description
from ..._config.description.rules import unsupported
from ..._core.findings import Finding, Id, warning
from ..._core.objects import Object, Ref
from ..._core.tree import dig
from ..._kubernetes.manifests import CRD, CRD_API
from ..base.interface import Live
from ..coreweave.kinds import API

KIND = "SunkCluster"
NAMESPACE = "tenant-slurm"
_CRD = Ref(CRD_API, CRD, "sunkclusters.sunk.coreweave.com")
_CURRENT_SINCE = (8, 2)
_FIRST_TYPES = (
    *("epyc", "cd-hp-a96-genoa", "cd-gp-a192-genoa", "cd-hc-a384-genoa", "turin-gp", "turin-gp-l", "cd-gp-i64-erapids"),
    *("h100", "gd-8xh100ib-i128", "h200", "gd-8xh200ib-i128", "a100", "gd-8xa100-i128", "b200-8x", "gb200", "gb200-4x"),
    *("gd-1xgh200", "gd-8xl40-i128", "gd-8xl40s-i128", "rtxp6000-8x", "gb300-4x", "gb300-4x-e"),
)
_LATER_TYPES = ("cd-gp-l-a192-genoa", "cd-hc-a384ib-genoa", "cd-gp-i96-icelake", "b300-8x", "verarubin-4x-e")
INSTANCE_TYPES = (*_FIRST_TYPES, *_LATER_TYPES)


@dataclass(frozen=True)
class Shape:
    """One edition of the resource. `lacks_types` are the known instance types that it does not take."""

    access_by_kind: bool
    cert_manager: bool
    longest_name: int
    lacks_types: tuple[str, ...] = ()


REFERENCE = Shape(access_by_kind=False, cert_manager=True, longest_name=63, lacks_types=_LATER_TYPES)
CURRENT = Shape(access_by_kind=True, cert_manager=False, longest_name=30)


def ref(description: Description) -> Ref:
    return Ref(API, KIND, description.name, description.namespace)


def choose(description: Description, live: Live) -> Shape:
    for crd in live.peek_one(_CRD) or []:
        for version in crd["spec"]["versions"]:
            if API.endswith(f"/{version['name']}") and (spec := _below(version["schema"]["openAPIV3Schema"], "spec")):
                return _served(spec)
    # An account may be barred from CRDs. The server's defaults in a SunkCluster then give its shape away.
    if running := live.get(ref(description)):
        return REFERENCE if "certManager" in running["spec"] else CURRENT
    likeliest = (CURRENT, REFERENCE) if description.version >= _CURRENT_SINCE else (REFERENCE, CURRENT)
    return next((shape for shape in likeliest if not any(refusals(description, shape))), likeliest[0])


def _below(schema: Object, *keys: str) -> Object:
    for key in keys:
        schema = dig(schema.get("items", schema), "properties", key, default={})
    return schema


def _served(spec: Object) -> Shape:
    types = _below(spec, "nodes", "instanceType").get("enum", INSTANCE_TYPES)
    return Shape(
        access_by_kind=bool(_below(spec, "login", "userPods", "access")),
        cert_manager=bool(_below(spec, "certManager")),
        longest_name=_below(spec, "nodes", "name").get("maxLength", REFERENCE.longest_name),
        lacks_types=tuple(each for each in INSTANCE_TYPES if each not in types),
    )


def access(description: Description) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """The annotations of users' pods, and those of groups' pods."""
    login = description.login
    common = login.service.annotations
    return {**common, **login.user_pods.service.annotations}, {**common, **login.group_pods.service.annotations}


def refusals(description: Description, shape: Shape) -> Iterator[Finding]:
    def refusal(path: str, what: str, fix: str) -> Finding:
        return unsupported(path, f"This edition of SunkCluster {what}.", fix)

    users, groups = access(description)
    if users != groups and not shape.access_by_kind:
        kind = "user_pods" if description.login.user_pods.service.annotations else "group_pods"
        what = "has one set of annotations for both kinds of login pod"
        yield refusal(f"slipway_login.{kind}.service.annotations", what, "Give both kinds the same.")
    if description.operator.cert_manager is not None and not shape.cert_manager:
        yield refusal("slipway_operator.cert_manager", "does not deploy cert-manager", "Remove the setting.")
    for index, group in enumerate(description.nodes):
        if len(group.name) > shape.longest_name:
            what = f"takes names of up to {shape.longest_name} characters"
            yield refusal(f"slipway_nodes[{index}].name", what, "Shorten the name.")
        if group.instance_type in shape.lacks_types:
            what = f"does not offer {group.instance_type}"
            yield refusal(f"slipway_nodes[{index}].instance_type", what, "Choose another instance type.")


def warnings(description: Description, shape: Shape) -> Iterator[Finding]:
    if not shape.access_by_kind and description.namespace != NAMESPACE:
        reason = f"This edition of SunkCluster is documented only for the namespace {NAMESPACE}."
        yield warning(Id.UNUSUAL_NAMESPACE, "slipway_namespace", reason, "Use that one if the operator does not react.")
