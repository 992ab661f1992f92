"""Whether privileged workers would be admitted, by Pod Security and by OpenShift."""

from __future__ import annotations

from collections.abc import Iterator

from ..._clients.kube import ApiError
from ..._clients.openshift_policy import may_use, privileged_constraints
from ..._model.findings import Finding, hazard, note
from ..._model.objects import Ref
from ..._model.tree import dig
from ..cluster.survey import Survey

_ENFORCE = "pod-security.kubernetes.io/enforce"


def check(survey: Survey) -> Iterator[Finding]:
    if survey.desired.needs.privileged_account:
        yield from _pod_security(survey)
        yield from _openshift(survey, survey.desired.needs.privileged_account)


def _pod_security(survey: Survey) -> Iterator[Finding]:
    name = survey.description.namespace
    for namespace in survey.live.peek_one(Ref("v1", "Namespace", name)) or ():
        if (level := dig(namespace, "metadata", "labels", _ENFORCE)) in ("baseline", "restricted"):
            reason = f"Workers are privileged, and the namespace enforces the level '{level}'."
            fix = f"Run: kubectl label --overwrite namespace {name} {_ENFORCE}=privileged"
            yield hazard("privileged-refused", "slipway_namespace", reason, fix)


def _openshift(survey: Survey, account: str) -> Iterator[Finding]:
    kube, namespace = survey.tools.kube, survey.description.namespace
    if (constraints := privileged_constraints(kube)) is None:
        return
    fix = f"Run: oc adm policy add-scc-to-user privileged -z {account} -n {namespace}"
    try:
        if not any(may_use(kube, each, namespace, account) for each in constraints):
            reason = f"Workers are privileged, and OpenShift does not allow that to the service account {account}."
            yield hazard("privileged-refused", "slipway_namespace", reason, fix)
    except ApiError as error:
        reason = f"OpenShift would not say whether it admits privileged workers: {error.message}."
        yield note("not-checked", "slipway_namespace", reason, fix)
