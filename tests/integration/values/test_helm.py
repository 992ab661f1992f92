"""Against real Helm: files are read and merged as it does, and converted values install on the 8.x stand-in chart."""

import json
import os
import subprocess

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.helm_values import read
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.files.layout import layout_of
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.files.writer import write

from sandbox import apiserver as apiservers
from sandbox import charts
from tests.support.values import PUBLISHED, merge, migrated

BASE = """\
words: [y, N, yes, Off, TRUE, tRUE, ~, null, "yes", 'no', =]
numbers: [0755, 089, 0o17, 0x1F, 0b11, 25_05, +1, -0, 24.10, 1e3, .5, 1., 1.2.3, 1:30, 2024-01-01, 0x, -, 1e999]
tagged: [!!str 1, !!int "2"]
keys: {on: 1, 7: 2, "8": 3}
first: &first {a: 1, b: 1}
second: &second {b: 2, c: 2}
below: {<<: [*first, *second], a: 3}
above: {a: 3, <<: *first}
twice: {a: 1}
twice: {b: 2}
folded: >
  one
  two
kept: |+
  text

merged: {map: {a: 1, b: 1}, list: [1, 2], scalar: 1}
"""
OVERLAY = "merged: {map: {b: 2}, list: [3], scalar: {now: map}}\n"

SITE = """\
global:
  labels: {team: hpc}
moco:
  enabled: true
  mysqlCluster: {config: {max_connections: 500}}
controller: {etcConfigMap: etc}
rest: {enabled: true}
scheduler: {enabled: true}
sssdContainer: {enabled: true}
directoryService:
  directories: [{enabled: true, ldapUri: "ldap://ldap", user: {bindDn: cn=reader, searchBase: dc=lab}}]
login:
  s6: {greet: {type: oneshot, script: "echo {{ hello }}"}}
compute:
  nodes: {cpu: {enabled: true, replicas: 1, definitions: [epyc, cu128]}}
  partitionBaseConfig: State=UP
  partitions: {batch: Nodes=cpu Default=YES}
  s6: {agent: {type: longrun, script: exec agent}}
"""


def helm_output(helm, home, *arguments):
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    done = subprocess.run([helm, *map(str, arguments)], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_files_are_read_merged_and_written_as_helm_takes_them(helm, tmp_path):
    chart = tmp_path / "echo"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
    (chart / "templates/values.yaml").write_text("values: {{ toJson .Values | quote }}")

    def as_helm_reads(*texts):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        rendered = helm_output(helm, tmp_path, "template", chart, *(f"--values={path}" for path in paths))
        return json.loads(yaml.safe_load(rendered)["values"])

    base = read("base", BASE)
    assert merge(base.values, read("overlay", OVERLAY).values) == as_helm_reads(BASE, OVERLAY)
    assert as_helm_reads(write(base.values, layout_of(base))) == base.values


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    charts.package(folder)
    return folder / "sunk"


@pytest.fixture(scope="module")
def apiserver(helm):
    """One for each Helm, and not the suite's: the operator's CRDs outlive their release, and still belong to it."""
    with apiservers.running() as server:
        yield server


@pytest.fixture(scope="module")
def install(helm, apiserver, repository, tmp_path_factory):
    """Installs a chart and returns its manifest by kind. The operator's release, with the CRDs, is there already."""
    home = tmp_path_factory.mktemp("helm")

    def run(*arguments):
        return helm_output(helm, home, *arguments, "--kubeconfig", apiserver.kubeconfig, "--namespace", "slurm")

    def install(chart, release, text):
        (home / "values.yaml").write_text(text)
        run("install", release, repository / f"{chart}.tgz", "--create-namespace", "--values", home / "values.yaml")
        return {each["kind"]: each for each in yaml.safe_load_all(run("get", "manifest", release)) if each}

    install("sunk-8.0.0", "sunk", migrated("operator: {podMonitor: {enabled: false}}\nmoco: {enabled: false}")[1])
    return install


@pytest.mark.parametrize("target", ["8.0.0", "8.3.0"])
def test_converted_values_install(install, target):
    _, text = migrated(SITE, target=target, login_groups=("users",))
    manifest = install(f"slurm-{target}", f"site-{target[2]}", text)
    spec = manifest["SlurmCluster"]["spec"]
    assert spec["accounting"]["database"]["backend"] == "moco"
    assert spec["partitions"]["batch"]["default"] is True
    assert "{{ hello }}" in str(spec["login"]["s6"])
    assert manifest["NodeSet"]["metadata"]["labels"]["team"] == "hpc"


def test_unconverted_values_do_not(install):
    with pytest.raises(AssertionError, match="must be a list"):
        install("slurm-8.0.0", "unconverted", SITE)


@pytest.mark.parametrize("name", [*PUBLISHED, "mixed"])
def test_converted_samples_install(install, shared, name):
    paths = [f"data/sunk-values/{file}" for file in PUBLISHED.get(name, ())] or ["inputs/values/mixed-7x.yaml"]
    _, text = migrated(*((shared / path).read_text() for path in paths))
    spec = install("slurm-8.0.0", name, text)["SlurmCluster"]["spec"]
    assert spec["accounting"]["database"]["backend"] == "moco"
    # The published files clear the chart's demand for CoreWeave's nodes.
    assert ("node.coreweave.cloud/class" in str(spec.get("affinity"))) == (name == "mixed")
