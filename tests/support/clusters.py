"""Descriptions for tests, and the ways to run them."""

import base64
import json
import re

from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._platforms import registry
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live

SLINKY = {"platform": "slinky", "version": "1.2.1", "name": "hpc", "nodes": [{"name": "cpu", "count": 2}]}
SANDBOX_SLINKY = {
    "platform": "slinky",
    "version": "1.2.1",
    "charts": {"repository": "http://charts.sandbox.test/slinky"},
    "allow": ["node-capacity", "cgroup-v1"],
    "timeout": 400,
}
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGb0Qz9m2m1o7Ck0bBq3XzQ2a9Yw5Jt8u1rVxw3sLd4e admin@example.org"
UNCHECKED_DATABASE = ["database-unverified"]
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"


def checked(variables, host="hpc"):
    """The description, and all findings that need no cluster."""
    description, unreadable = read_description(variables, host)
    description = registry.completed(description)
    return description, registry.check(description, unreadable)


def refusals(variables):
    return [(finding.id, finding.path) for finding in blockers(checked(variables)[1])]


def desired(variables):
    description, findings = checked(variables)
    assert not blockers(apply_allow_list(findings, UNCHECKED_DATABASE))
    return registry.PLATFORMS[description.platform].desired(description, Live())


def inventory(**hosts):
    """An inventory of descriptions that are keyed without the prefix."""
    local = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    prefixed = {host: {f"slipway_{key}": value for key, value in each.items()} for host, each in hosts.items()}
    return {"slurm_clusters": {"vars": local, "hosts": prefixed}}


def blocker_ids(play):
    """The blockers in a failed play's output."""
    return set(re.findall(r"(?:failed: |msg: \W*|^\s*)\[([a-z]+(?:-[a-z0-9]+)*)\] ", play.output, re.MULTILINE))


def secret(name, namespace, **entries):
    data = {key: base64.b64encode(value.encode()).decode() for key, value in entries.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "namespace": namespace}, "data": data}


def copy_of(variables):
    return json.loads(json.dumps(variables))
