"""Helm renders the same objects from adopted values. The charts here are the stand-ins."""

import tarfile

import pytest
import yaml

from sandbox import charts
from tests.support.adoption import SLINKY_RELEASES, adopted, assert_slinky_renders_the_same, files_of, template

SUNK_7 = yaml.safe_load("""
moco: {enabled: true, mysqlCluster: {replicas: 3}}
controller: {etcConfigMap: site-etc}
nsscache:
  enabled: true
  existingSecret: ldap-bind
  nsscacheConfig:
    default: {source: ldap, maps: [passwd, group], ldap_uri: "ldaps://ldap.example.org", ldap_base: "dc=example"}
compute:
  nodes:
    large: {resources: {limits: {memory: 64Gi}}}
    cpu: {enabled: true, replicas: 4, definitions: [large], resources: {limits: {cpu: 8}}}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  volumeMounts: [{name: data, mountPath: /data}]
  partitions: {batch: "Nodes=cpu Default=YES MaxTime=1-00:00:00"}
  s6: {agent: {type: longrun, script: exec agent, timeoutUp: 5000}}
slurmConfig: {MaxJobCount: 50000, cgroupConfig: {ConstrainCores: yes}}
""")
SUNK_8 = yaml.safe_load("""
compute: {nodes: {cpu: {enabled: true, replicas: 2, staticFeatures: [fast]}}}
login: {groups: [{name: users, userPods: true, groupPods: true}], common: {pod: {env: [{name: A, value: b}]}}}
partitions: {batch: {enabled: true, config: {Nodes: cpu}}}
rest: {enabled: true}
""")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    charts.package(folder := tmp_path_factory.mktemp("charts"))
    return folder


def defaults_of(chart):
    with tarfile.open(chart) as archive:
        return yaml.safe_load(archive.extractfile("slurm/values.yaml"))


@pytest.mark.parametrize(
    ("version", "case"),
    [(version, case) for version in ("1.1.2", "1.2.1") for case, each in SLINKY_RELEASES.items() if version > each[2]],
)
def test_slinky(folder, version, case):
    chart = folder / f"slinky/slurm-{version}.tgz"
    assert_slinky_renders_the_same(chart, version, case, defaults_of(chart))


@pytest.mark.parametrize("recorded", [True, False], ids=["helm", "argocd"])
@pytest.mark.parametrize(("version", "values"), [("7.6.1", SUNK_7), ("8.3.0", SUNK_8)])
def test_sunk(folder, version, values, recorded):
    chart = folder / f"sunk/slurm-{version}.tgz"
    variables, _ = adopted(values, version, "sunk", defaults=defaults_of(chart) if recorded else {})
    assert [each["name"] for each in variables["nodes"]] == ["cpu"]
    assert template(chart, "slurm", files_of(variables)["values.yaml"]) == template(chart, "slurm", values)
