"""SUNK descriptions for tests, and a Kubernetes that is only a list of objects."""

from dataclasses import dataclass, field

from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live

from tests.support.clusters import desired

SIX, SEVEN, EIGHT = "6.10.0", "7.6.1", "8.3.0"
SANDBOX_SUNK = {
    "platform": "sunk",
    "charts": {"repository": "http://charts.sandbox.test/sunk"},
    "allow": ["node-capacity", "cgroup-v1", "cleartext-scim"],
    "timeout": 400,
}
SCIM = {"scim": {"url": "https://scim.example.org/v2", "token": "Mk-token"}}
LDAP = {"uri": "ldaps://ldap.example.org", "base": "dc=org", "bind_dn": "cn=reader,dc=org", "bind_password": "Mk-bind"}
EXTERNAL = {"backend": "external", "host": "db.example.org", "password": "Mk-database"}


def sunk(version=EIGHT, **sections):
    return {"platform": "sunk", "version": version, "name": "hpc", "nodes": [{"name": "cpu", "count": 2}], **sections}


def values(version=EIGHT, **sections):
    return desired(sunk(version, **sections)).files["values.yaml"]


def written(version=EIGHT, **sections):
    """The Secrets that would be written, by name."""
    return {spec.name: spec for stage in desired(sunk(version, **sections)).stages for spec in stage.secrets}


@dataclass
class Listed(Live):
    """Serves the kinds of its objects, and those in `kinds`. Selectors are one `key=value`."""

    objects: list = field(default_factory=list)
    releases: list = field(default_factory=list)
    kinds: tuple = ()

    def get(self, ref):
        return next((each for each in self.objects if Ref.of(each) == ref), None)

    def find(self, api_version, kind, namespace="", labels=""):
        key, _, value = labels.partition("=")
        return [
            each
            for each in self.objects
            if each["kind"] == kind and namespace in ("", Ref.of(each).namespace)
            if not labels or each["metadata"].get("labels", {}).get(key) == value
        ]

    peek = find

    def peek_one(self, ref):
        return [each] if (each := self.get(ref)) else []

    def serves(self, api_version, kind):
        return kind in self.kinds or any(each["kind"] == kind for each in self.objects)

    def release(self, name, namespace):
        return next((each for each in self.releases if (each.name, each.namespace) == (name, namespace)), None)
