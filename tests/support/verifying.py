"""Clusters to verify, and the ways to read what `verify` says of them."""

from dataclasses import dataclass

from tests.support.clusters import SANDBOX_SLINKY
from tests.support.sandbox import Sandbox
from tests.support.sunkcluster import run_inside

HOSTILE = """<img src=x onerror="document.title='x'"></td>]]> {{ 6 * 7 }} {% raw %} &amp;"""


def with_records(name, nodes, count, topology=None):
    """A Slinky cluster whose real slurmctld has records of nodes that have no pod, and never calls them."""
    line = f"{nodes} CPUs=2 RealMemory=1024 State=FUTURE NodeAddr=127.0.0.1 Port=[20001-{20000 + count}]"
    conf = {"SlurmdTimeout": "0", "PrologFlags": "", "MaxNodeCount": str(count + 1)}
    return {
        **SANDBOX_SLINKY,
        "name": name,
        "namespace": name,
        "nodes": [{"name": "n", "count": 0, "cpu": 2, "memory": "1Gi"}],
        "login": {"enabled": False},
        "slurm_conf": {**conf, **({"TopologyPlugin": "topology/block"} if topology else {})},
        "overrides": {
            "controller": {"extraConfMap": {"NodeName": line}},
            **({"configFiles": {"topology.conf": topology}} if topology else {}),
        },
    }


def statuses(result):
    assert "checks" in result, result
    return {check["name"]: check["status"] for check in result["checks"]}


def said(result, name):
    """A check's reasons, by the ids of its findings."""
    (check,) = (each for each in result["checks"] if each["name"] == name)
    ids = {each["id"] for each in check["findings"]}
    return {id: " ".join(each["reason"] for each in check["findings"] if each["id"] == id) for id in ids}


@dataclass
class Verified:
    sandbox: Sandbox
    description: dict
    controller: str

    @property
    def namespace(self):
        return self.description["namespace"]

    def verify(self, *checks, check=False, described=None, **settings):
        description = {**self.description, **(described or {}), "verify": {"checks": list(checks), **settings}}
        return run_inside(self.sandbox, "verify", check=check, description=description)

    def info(self, **options):
        return run_inside(self.sandbox, "cluster_info", description=self.description, **options)

    def until(self, check, status, id=None, text="", **settings):
        """Kubernetes and Slurm take a moment to show a fault, or its end. Returns the result that shows it."""
        results = []

        def shows():
            results.append(result := self.verify(check, **settings))
            found = said(result, check) if statuses(result)[check] == status else None
            return found is not None and (not id or (id in found and text in found[id]))

        try:
            self.sandbox.wait_for(f"{check} to be {status}", shows, seconds=240)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{results[-1].get('checks', results[-1])}") from None
        return results[-1]

    def kubectl(self, *words):
        return self.sandbox.run("kubectl", "-n", self.namespace, *words).stdout

    def slurm(self, *words):
        return self.sandbox.in_pod(self.namespace, self.controller, *words, container="slurmctld")

    def poll(self, nodes):
        """Makes the nodes of `with_records` idle. By any other way, Slurm would first wait to hear from them."""
        self.slurm("scontrol", "update", f"NodeName={nodes}", "State=DOWN", "Reason=on record only")
        self.slurm("scontrol", "update", f"NodeName={nodes}", "State=IDLE")

    def queue(self):
        return self.slurm("squeue", "--noheader", "--format=%j").split()
