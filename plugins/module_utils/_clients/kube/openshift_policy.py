"""OpenShift's SecurityContextConstraints."""

import tempfile
from typing import Any

from ..._core.objects import Object
from .api import Kube

GROUP = "security.openshift.io"
KIND = "SecurityContextConstraints"


def privileged_constraints(kube: Kube) -> list[Object] | None:
    """The constraints that admit a privileged container. None outside OpenShift, or if they may not be read."""
    if not kube.serves(f"{GROUP}/v1", KIND):
        return None
    # On use: only OpenShift needs these, and they are slow to import.
    from kubernetes.dynamic.exceptions import ForbiddenError
    from openshift.dynamic import DynamicClient

    with tempfile.TemporaryDirectory(prefix="slipway-") as folder:
        client = DynamicClient(_api_client(kube), cache_file=f"{folder}/discovery.json")
        try:
            constraints = client.resources.get(api_version=f"{GROUP}/v1", kind=KIND).get().to_dict()["items"]
        except ForbiddenError:
            return None
    return [each for each in constraints if each.get("allowPrivilegedContainer")]


def _api_client(kube: Kube) -> Any:
    from kubernetes.client import ApiClient, Configuration
    from urllib3 import make_headers, util

    credentials, file = kube.connection.credentials(), kube.transport.file
    settings = Configuration(host=credentials.host)
    settings.ssl_ca_cert, settings.verify_ssl = file(credentials.ca), credentials.verify
    settings.cert_file, settings.key_file = file(credentials.certificate), file(credentials.key)
    settings.tls_server_name = credentials.server_name or None
    settings.proxy, settings.no_proxy = credentials.proxy or None, None
    settings.proxy_headers = make_headers(proxy_basic_auth=util.parse_url(credentials.proxy).auth)
    client = ApiClient(settings)
    for name, value in credentials.headers():
        client.set_default_header(name, value)
    return client


def may_use(kube: Kube, constraint: Object, namespace: str, account: str) -> bool:
    """Whether a service account is named in the constraint, or has the verb `use` on it."""
    user = f"system:serviceaccount:{namespace}:{account}"
    groups = ["system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{namespace}"]
    if user in (constraint.get("users") or ()) or set(groups).intersection(constraint.get("groups") or ()):
        return True
    name = constraint["metadata"]["name"]
    asked = {"verb": "use", "group": GROUP, "resource": KIND.lower(), "name": name, "namespace": namespace}
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "LocalSubjectAccessReview",
        "metadata": {"name": "", "namespace": namespace},
        "spec": {"user": user, "groups": groups, "resourceAttributes": asked},
    }
    return bool(kube.create(review)["status"]["allowed"])
