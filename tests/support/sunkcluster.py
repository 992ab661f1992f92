"""Descriptions of self-service clusters, and a cluster made of plain objects."""

import json
import sys

from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live

CONTROL = {"name": "control", "instance_type": "cd-gp-a192-genoa", "count": 1, "control_plane": True}
CPU = {"name": "cpu", "instance_type": "epyc", "count": 1}
SMALL = {"platform": "sunkcluster", "version": "8.0.0", "name": "hpc", "nodes": [CONTROL, CPU]}
EXAMPLE = {
    "platform": "sunkcluster",
    "version": "8.0.0",
    "name": "example",
    "images": {"ubuntu_version": 24.04},
    "nodes": [
        {"name": "control-plane", "instance_type": "cd-gp-a192-genoa", "count": 2, "control_plane": True},
        {"name": "gpu", "instance_type": "gd-8xh100ib-i128", "count": 4},
    ],
    "storage": {"home": {"size": "1Ti"}, "shared": [{"path": "/mnt/data", "size": "1Ti"}]},
    "identity": {"sudo_groups": ["sudo-users"]},
    "login": {
        "groups": ["slurm-users", {"name": "sudo-users", "user_pods": False, "group_pods": True}],
        "resources": {"cpu": 4, "memory": "8Gi"},
        "service": {"annotations": {"example.com/annotation": "value"}},
    },
}


class Holding(Live):
    """Serves every kind, and understands selectors of the form KEY=VALUE."""

    def __init__(self, *objects):
        self.objects = objects

    def get(self, ref):
        return next((each for each in self.objects if Ref.of(each) == ref), None)

    def find(self, api_version, kind, namespace="", labels=""):
        wanted = {tuple(term.split("=")) for term in labels.split(",") if term}
        alike = (each for each in self.objects if each["kind"] == kind and namespace in ("", Ref.of(each).namespace))
        return [each for each in alike if wanted <= set(each["metadata"].get("labels", {}).items())]

    peek = find

    def peek_one(self, ref):
        return [each for each in self.objects if Ref.of(each) == ref]

    def serves(self, api_version, kind):
        return True


def run_inside(sandbox, module, check=False, **arguments):
    """A module's result, from a process in the sandbox's network."""
    code = "import json, sys, tests.support.modules as m; print(json.dumps(m.run_module(*json.load(sys.stdin))))"
    given = json.dumps([module, arguments, check])
    return json.loads(sandbox.run(sys.executable, "-c", code, stdin=given, env={"PYTHONPATH": ".collections"}).stdout)
