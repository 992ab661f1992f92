"""The inventory plugin, through ansible-inventory, on a real API server."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.api import Kube
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._features.adopt.adoption import AdoptionRequest
from ansible_collections.slipway.slurm.plugins.module_utils._features.adopt.fleet import search
from ansible_collections.slipway.slurm.plugins.module_utils._resources.objects import plan_resources

from sandbox import apiserver as apiservers
from sandbox.state import CHECKOUT
from tests.support.modules import crd, obj, workload
from tests.support.playbooks import play

SLINKY, SUNK = "slinky.slurm.net", "sunk.coreweave.com"
ARN = "arn:aws:eks:eu:1:cluster/prod"
HOSTS = [f"arn-aws-eks-eu-1-cluster-prod.{each}" for each in ("a.old", "a.slurm", "b.managed", "b.new")]


def chart(version):
    return {"labels": {"helm.sh/chart": f"slurm-{version}", "app.kubernetes.io/component": "controller"}}


def open_crd(group, version, kind):
    definition = crd(group, kind, [version])
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    definition["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema}
    return definition


@pytest.fixture(scope="module")
def server():
    """Its own, since these tests count every cluster on it."""
    seven = workload("old-controller", "a")
    seven["metadata"].update(chart("7.6.1"))
    seven["spec"]["template"]["spec"]["containers"][0]["name"] = "slurmctld"
    ingress = workload("ingress-controller", "a")
    ingress["metadata"].update(chart("4.0.0"))
    objects = [
        *(obj("Namespace", name) for name in "ab"),
        open_crd(SLINKY, "v1beta1", "Controller"),
        *(open_crd(SUNK, "v1alpha1", kind) for kind in ("NodeSet", "SlurmCluster", "SunkCluster")),
        obj("Controller", "slurm", "a", f"{SLINKY}/v1beta1", metadata=chart("1.2.1")),
        obj("SlurmCluster", "new", "b", f"{SUNK}/v1alpha1", metadata=chart("8.3.0")),
        obj("SunkCluster", "managed", "b", f"{SUNK}/v1alpha1", spec={"sunkVersion": "v8.0.0"}),
        obj("SlurmCluster", "managed", "b", f"{SUNK}/v1alpha1"),
        seven,
        ingress,
    ]
    with apiservers.running() as running:
        with closing(Kube(Connection({"kubeconfig": str(running.kubeconfig)}, {}))) as kube:
            plan_resources(kube, objects).apply()
        yield running


@pytest.fixture
def kubeconfig(server, tmp_path):
    """Beside the real one, a context whose port this test holds without listening, and one with a wrong token."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        clusters = {
            "real": {"server": server.host, "certificate-authority": str(server.ca_file)},
            "down": {"server": f"https://127.0.0.1:{held.getsockname()[1]}"},
        }
        contexts = {ARN: ("real", "admin"), "down": ("down", "admin"), "expired": ("real", "stranger")}
        content = {
            "current-context": ARN,
            "clusters": [{"name": name, "cluster": each} for name, each in clusters.items()],
            "users": [{"name": "admin", "user": {"token": server.token}}, {"name": "stranger", "user": {"token": "x"}}],
            "contexts": [{"name": name, "context": {"cluster": c, "user": u}} for name, (c, u) in contexts.items()],
        }
        (path := tmp_path / "config").write_text(json.dumps(content))
        yield path


def listing(kubeconfig, **options):
    source = kubeconfig.parent / "fleet.slipway.yml"
    source.write_text(yaml.safe_dump({"plugin": "slipway.slurm.clusters", "kubeconfig": "config", **options}))
    command = [Path(sys.executable).with_name("ansible-inventory"), "--list", "-i", source]
    environment = {**os.environ, "ANSIBLE_INVENTORY_UNPARSED_FAILED": "1", "ANSIBLE_NOCOLOR": "1"}
    done = subprocess.run(
        command, cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    text = done.stdout.replace("__ansible_unsafe", "text")
    plain = json.loads(text or "{}", object_hook=lambda found: found.get("text", found))
    return plain, " ".join(done.stderr.split())


def test_clusters_are_grouped_and_each_context_that_cannot_be_read_is_named(server, kubeconfig):
    mark = server.audit.mark()
    constructed = {
        "keyed_groups": [{"key": "slipway_namespace", "prefix": "in"}],
        "groups": {"behind": "slipway_platform == 'sunk' and slipway_version is version('8.0.0', '<')"},
        "compose": {"title": "slipway_name | upper"},
    }
    found, said = listing(kubeconfig, **constructed)
    old, slinky, managed, new = HOSTS
    expected = {
        "slurm_clusters": [*HOSTS, "down", "expired"],
        "sunk": [old, new],
        "sunk_7": [old],
        "slinky_1_2": [slinky],
        "sunkcluster_8_0_0": [managed],
        "in_b": [managed, new],
        "behind": [old],
    }
    assert {group: found.get(group, {}).get("hosts") for group in expected} == expected, said
    variables = found["_meta"]["hostvars"][slinky]
    assert variables["slipway_kubernetes"] == {"kubeconfig": str(kubeconfig), "context": ARN}
    assert (variables["slipway_version"], variables["title"]) == ("1.2.1", "SLURM")
    assert "context down: Its clusters are missing from the inventory. The API server cannot be reached" in said
    assert "context expired: Its clusters are missing" in said
    assert server.token not in str(found)
    assert server.audit.writes(mark) == []


def test_no_playbook_passes_on_a_cluster_that_is_undescribed_or_was_not_found(kubeconfig):
    assert listing(kubeconfig, unreachable="warn")[0]["slurm_clusters"] == {"hosts": HOSTS}
    listing(kubeconfig)
    done = play(kubeconfig.parent, "-i", "fleet.slipway.yml", "slipway.slurm.backup", "--limit", f"{HOSTS[1]},down")
    assert done.failed == 2, done.output
    assert f"[not-described] {HOSTS[1]}" in done.output and "[context-unreachable] down" in done.output
    found = {"platform": "slinky", "version": "1.2.1", "discovered": True}
    assert AdoptionRequest.of(found, "host", print).given("platform") == "slinky"
    assert read_description({**found, "adopted": {"version": "1.2.1"}}, "host")[1] == []


def test_a_whole_result_is_cached_until_the_cache_is_flushed(server, kubeconfig):
    cached = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(kubeconfig.parent / "cache")}

    def lists():
        found, said = listing(kubeconfig, contexts=["arn:*"], **cached)
        assert found.get("slurm_clusters") == {"hosts": HOSTS}, said

    def flushes():
        """The oldest ansible-inventory has no such option."""
        (playbook := kubeconfig.parent / "none.yml").write_text("- hosts: all")
        words = ["--flush-cache", "--list-hosts", "-i", kubeconfig.parent / "fleet.slipway.yml", playbook]
        command = [Path(sys.executable).with_name("ansible-playbook"), *words]
        assert HOSTS[0] in subprocess.check_output(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL, text=True)

    def asks(run):
        mark = server.audit.mark()
        run()
        return any(each.resource == "sunkclusters" and each.verb == "list" for each in server.audit.requests(mark))

    assert [asks(lists), asks(lists), asks(flushes)] == [True, False, True]


def test_it_can_be_told_to_fail_and_then_caches_nothing(kubeconfig):
    cache = kubeconfig.parent / "cache"
    found, said = listing(
        kubeconfig, unreachable="fail", cache=True, cache_plugin="jsonfile", cache_connection=str(cache)
    )
    assert (found, list(cache.glob("*"))) == ({}, [])
    assert "[context-unreachable] context down" in said


def test_namespaces_narrow_the_search_and_a_misspelt_context_is_named(kubeconfig):
    sightings, unread = search(str(kubeconfig), [ARN, "porod"], ["b"], {"K8S_AUTH_API_KEY": "for-another-server"})
    assert [each.name for each in sightings] == ["managed", "new"]
    assert [each.path for each in unread] == ["context porod"]
