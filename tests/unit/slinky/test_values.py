"""From a description to the chart's values."""

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import dig, leaves
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky.chart_keys import ANY, chart_keys

from tests.support.clusters import CERTIFICATE, PUBLIC_KEY, SLINKY, desired, refusals

TAGS = ["1.1.2", "1.2.0", "1.2.1"]


def values(**settings):
    return desired({**SLINKY, **settings}).files["values.yaml"]


@pytest.mark.parametrize("version", TAGS)
def test_the_sixteen_install_fields_of_the_plugin(version):
    wanted = desired(
        {
            **SLINKY,
            "version": version,
            "operator": {"crds": False, "manage": True},
            "namespace": "science",
            "nodes": [{"name": "slinky", "count": 0, "cpu": 8, "memory": "32Gi", "gpus": 4}],
            "storage": {"storage_class": "fast", "home": {"claim": "homes"}},
            "login": {"service": {"type": "NodePort"}, "root_keys": PUBLIC_KEY},
            "database": {"backend": "mariadb", "password_secret": "db"},
            "identity": {"sssd_secret": "my-sssd", "ca_secret": "my-ca"},
        }
    )
    releases = [stage.release for stage in wanted.stages if stage.release]
    assert [(each.name, each.namespace, each.chart.version) for each in releases] == [
        ("slurm-operator", "slinky", version),
        ("hpc", "science", version),
    ]
    assert releases[0].values["certManager"] == releases[0].values["crds"] == {"enabled": False}
    chosen = releases[1].values
    workers, login = chosen["nodesets"]["slinky"], chosen["loginsets"]["slinky"]
    limits = {"cpu": "8", "memory": "32Gi", "nvidia.com/gpu": 4}
    assert (workers["enabled"], workers["replicas"]) == (True, 0)
    assert workers["slurmd"]["resources"] == {"requests": limits, "limits": limits}
    assert workers["extraConfMap"] == {"Gres": "gpu:4"}
    assert chosen["controller"]["extraConfMap"]["GresTypes"] == "gpu"
    assert chosen["configFiles"] == {
        "cgroup.conf": "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\nConstrainDevices=yes\n",
        "gres.conf": "AutoDetect=nvidia\n",
    }
    assert chosen["controller"]["persistence"]["storageClassName"] == "fast"
    assert (login["service"]["spec"]["type"], login["rootSshAuthorizedKeys"]) == ("NodePort", PUBLIC_KEY)
    assert chosen["accounting"]["enabled"] is True
    assert chosen["sssd"] == {"secretRef": {"name": "my-sssd", "key": "sssd.conf"}}
    assert [mount["mountPath"] for mount in login["login"]["volumeMounts"]] == ["/home", "/etc/ssl/ldap-ca"]
    assert login["podSpec"]["volumes"][1]["secret"]["secretName"] == "my-ca"
    assert workers["podSpec"]["volumes"] == [{"name": "home", "persistentVolumeClaim": {"claimName": "homes"}}]


def test_chart_1_1_gets_whole_groups_and_loses_its_own():
    chosen = values(version="1.1.2", partitions=["batch"])
    assert chosen["nodesets"]["slinky"] == chosen["partitions"]["all"] == {"enabled": False}
    assert chosen["nodesets"]["cpu"]["slurmd"]["image"]["tag"] == "25.11-ubuntu24.04"
    assert chosen["nodesets"]["cpu"]["logfile"]["image"]["tag"] == "latest"
    assert chosen["partitions"]["batch"]["configMap"] == {"Default": "YES", "MaxTime": "UNLIMITED"}


def test_what_operator_1_2_stopped_supplying_is_written_out():
    assert values(database={"backend": "mariadb"})["controller"]["extraConfMap"] == {
        "AccountingStorageTRES": "gres/gpu",
        "CommunicationParameters": "block_null_hash",
        "GresTypes": "gpu",
        "JobAcctGatherType": "jobacct_gather/cgroup",
        "LogTimeFormat": "iso8601,format_stderr",
        "ProctrackType": "proctrack/cgroup",
        "PrologFlags": "Contain",
        "ReconfigFlags": "KeepPartState",
        "ReturnToService": "2",
        "SelectTypeParameters": "CR_Core_Memory",
        "SlurmctldParameters": "enable_configless,enable_stepmgr",
        "TaskPlugin": "task/affinity,task/cgroup",
    }


def test_the_users_settings_win_but_cannot_drop_what_the_cluster_needs():
    conf = {"returntoservice": 0, "LogTimeFormat": "", "GresTypes": "shard", "SlurmctldParameters": "rl_enable"}
    written = values(slurm_conf=conf, nodes=[{"name": "a", "count": 1500}])["controller"]["extraConfMap"]
    assert (written["ReturnToService"], written["GresTypes"], written["MaxNodeCount"]) == ("0", "gpu,shard", "2048")
    assert written["SlurmctldParameters"] == "enable_configless,rl_enable"
    assert not {"LogTimeFormat", "returntoservice"} & set(written)


def test_the_ca_is_mounted_wherever_sssd_runs():
    nodes = [{"name": "with", "count": 1, "ssh": True}, {"name": "without", "count": 1}]
    sets = values(nodes=nodes, identity={"sssd_secret": "conf", "ca": CERTIFICATE})["nodesets"]
    assert dig(sets, "with", "slurmd", "volumeMounts")[0]["mountPath"] == "/etc/ssl/ldap-ca"
    assert dig(sets, "without", "slurmd", "volumeMounts") is None


def test_sshd_admits_the_listed_groups_and_a_group_can_have_its_own_pod():
    groups = ["Domain Users", {"name": "ML_Team", "group_pods": True}]
    login = {"groups": groups, "root_keys": [PUBLIC_KEY], "group_pods": {"service": {"annotations": {"a": "%s.%h"}}}}
    sets = values(login=login)["loginsets"]
    assert sets["slinky"]["extraSshdConfig"] == 'AllowGroups "Domain Users" ML_Team root'
    assert sets["ml-team"]["extraSshdConfig"] == "AllowGroups ML_Team root"
    assert sets["ml-team"]["service"]["metadata"]["annotations"]["a"].startswith("ML_Team.")


@pytest.mark.parametrize(
    ("version", "change", "restarted"),
    [
        ("1.2.1", {"login": {"root_keys": [PUBLIC_KEY]}}, {"loginsets"}),
        ("1.2.1", {"login": {"replicas": 3, "service": {"type": "NodePort"}}, "rest": {"replicas": 2}}, set()),
        ("1.2.1", {"scripts": {"epilog": {"a": "#!/bin/sh"}}}, {"controller"}),
        ("1.1.2", {"scripts": {"epilog": {"a": "#!/bin/sh"}}, "slurm_conf": {"MaxJobCount": 5}}, set()),
        ("1.2.1", {"nodes": [{"name": "cpu", "count": 9}]}, set()),
    ],
)
def test_a_change_restarts_only_what_must_reread_it(version, change, restarted):
    before, after = (dict(leaves(values(version=version, **each))) for each in ({}, change))
    assert {path[0] for path in before if "annotations" in path and before[path] != after[path]} == restarted


def test_the_bundled_database_is_hardened():
    objects = {
        obj["kind"]: obj
        for stage in desired({**SLINKY, "database": {"backend": "mariadb"}}).stages
        for obj in stage.objects
    }
    pod = objects["StatefulSet"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert (pod["automountServiceAccountToken"], pod["securityContext"]["runAsNonRoot"]) == (False, True)
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert container["resources"]["limits"] == {"cpu": "1", "memory": "2Gi"}
    assert "--innodb-buffer-pool-size=1024M" in container["args"]
    assert objects["NetworkPolicy"]["spec"]["ingress"][0]["from"] == [{"podSelector": {}}]
    assert objects["PersistentVolumeClaim"]["spec"]["resources"]["requests"] == {"storage": "8Gi"}


@pytest.mark.parametrize(
    ("overrides", "id", "path"),
    [
        ("controler: {}", "unknown-key", "controler"),
        ("nodesets: {cpu: {tolerations: []}}", "unknown-key", "nodesets.cpu.tolerations"),
        ("nodesets: {cpu: {volumeClaimTemplates: []}}", "unknown-key", "nodesets.cpu.volumeClaimTemplates"),
        ("nodesets: {cpu: {taintKubeNodes: true}}", "unknown-key", "nodesets.cpu.taintKubeNodes"),
        ("controller: ", "values-trap", "controller"),
        ("nodesets: {more: {replicas: 1}}", "values-trap", "nodesets.more"),
        ("nodesets: {more: {enabled: true}}", "values-trap", "nodesets.more"),
        ("controller: {extraConf: A=1}", "values-trap", "controller.extraConf"),
        ("controller: {extraConfMap: {A: 2000000}}", "values-trap", "controller.extraConfMap.A"),
        ("controller: {extraConfMap: {A: 'x;y'}}", "values-trap", "controller.extraConfMap.A"),
        ("partitions: {all: {configMap: {Hidden: true}}}", "values-trap", "partitions.all.configMap.Hidden"),
        ("nodesets: {cpu: {slurmd: {image: {tag: 25.11}}}}", "values-trap", "nodesets.cpu.slurmd.image.tag"),
        ("partitions: {more: {nodesets: [cpu]}}", "values-trap", "partitions.more"),
        ("partitions: {all: {nodesets: [gone]}}", "values-trap", "partitions.all.nodesets"),
        ("nodesets: {GPU_a: {enabled: false}}", "values-trap", "nodesets.GPU_a"),
        ("accounting: {external: true}", "values-trap", "accounting.external"),
        ("slurmKey: {create: true}", "values-trap", "slurmKey.create"),
        ("nodesets: {cpu: {ssh: {enabled: true}}}", "values-trap", "nodesets.cpu.ssh"),
        ("nodesets: {cpu: {extraConf: Weight}}", "values-trap", "nodesets.cpu.extraConf"),
        ("sssd: {conf: '[sssd]'}", "values-trap", "sssd.conf"),
        (
            "controller: {extraConfMap: {statesavelocation: /tmp}}",
            "values-trap",
            "controller.extraConfMap.statesavelocation",
        ),
        ("accounting: {extraConfMap: {StorageUser: x}}", "values-trap", "accounting.extraConfMap.StorageUser"),
        ("accounting: {extraConf: StorageHost=x}", "values-trap", "accounting.extraConf"),
        ("fullnameOverride: other", "values-trap", "fullnameOverride"),
    ],
)
def test_each_values_trap_is_refused(overrides, id, path):
    identity = {"sssd_secret": "conf", "ca": CERTIFICATE}
    found = refusals({**SLINKY, "identity": identity, "overrides": yaml.safe_load(overrides)})
    assert found == [(id, f"slipway_overrides.{path}")]


def test_the_guards_see_a_count_from_the_overrides():
    (group,) = desired({**SLINKY, "overrides": {"nodesets": {"cpu": {"replicas": 0}}}}).workers
    assert group.count == 0


@pytest.mark.parametrize("tag", TAGS)
def test_every_key_of_the_real_chart_is_known(shared, tag):
    defaults = yaml.safe_load((shared / "data" / "slinky" / tag / "slurm-values.yaml").read_text())

    def unknown(value, shape, path):
        for key, child in value.items() if isinstance(value, dict) and isinstance(shape, dict) else ():
            if key in shape or ANY in shape:
                yield from unknown(child, shape.get(key, shape.get(ANY)), (*path, key))
            else:
                yield (*path, key)

    shape = chart_keys(Version.find(tag))
    assert list(unknown(defaults, shape, ())) == []
    assert set(shape) == set(defaults)
