"""The worked examples, and the values files that CoreWeave publishes."""

import re

import pytest
import yaml

from tests.support.values import PUBLISHED, assert_accounted, assert_holds, found, ids, merge, migrated

# Written out from the release note, so that it does not depend on the rule tables.
OLD_NAMES = re.compile(
    r"^ *(global|moco|mysql|secretJob|sssdContainer|directoryService|cronJobSchedule|nsswitchConfig|autoPartition"
    r"|loginController|directoryCache|podMonitor|vmPodScrape|priorityClassName|protocolVersion|dependencies):",
    re.MULTILINE,
)


def test_mixed(shared):
    conversion, text = migrated((shared / "inputs/values/mixed-7x.yaml").read_text())
    values = yaml.safe_load(text)
    assert "# Production cluster, SUNK 7.4." in text
    assert "replicas: 3  # one per zone" in text
    assert_holds(
        values,
        """accounting.database.backend: moco, database.mysqlCluster.replicas: 3,
        imagePullSecrets: [{name: registry}], slurmCluster.spec.imagePullSecrets: [{name: registry}],
        slurmCluster.spec.labels: {team: hpc}, compute.labels: {team: hpc},
        controller.etcConfigMap: [site-etc], nsscache.fetchInterval: 300,
        nsscache.nsscacheConfig.default.maps: "passwd,group", nsscache.nsscacheConfig.default.ldap_rfc2307bis: "0",
        nsscache.nsscacheConfig.default.ldap_timelimit: "30", partitions.batch.default: true,
        partitions.batch.config: {Nodes: "cpu,gpu", MaxTime: "1-00:00:00"},
        controller.stateVolume.storageClassName: shared-vast, compute.ssh.enabled: false, compute.pyxis.enabled: false,
        slurmConfig.cgroupConfig.CgroupPlugin: autodetect, compute.lowProfileRequests: false,
        cleanupCompleting: {intervalSeconds: 60, deleteInvalidNodes: true, verbose: true},
        global: GONE, moco: GONE, compute.partitions: GONE, nsscache.cronJobSchedule: GONE,
        slurmConfig.JobContainerType: GONE""",
    )
    for field in ("volumes", "volumeMounts"):
        holders = (values["controller"], values["rest"], values["compute"], values["login"]["common"]["pod"])
        names = [[item["name"] for item in holder[field]] for holder in holders]
        assert names == [["scratch"]] * 2 + [["scratch", "data"]] * 2
    assert [(each["name"], each.get("depends")) for each in values["compute"]["s6"]] == [
        ("mount", None),
        ("agent", ["mount"]),
    ]
    assert "rl_enable" not in values["slurmConfig"]["SlurmctldParameters"]
    assert ids(conversion, "warning") == {"no-login-pods", "private-tmp-lost", "home-paths", "pyxis-default-unclear"}


def test_bitnami(shared):
    conversion, text = migrated((shared / "inputs/values/bitnami-7x.yaml").read_text())
    assert text is None
    assert "Move to MOCO while still on 7.x" in found(conversion, "bitnami-mysql")[0].fix


@pytest.mark.parametrize("names", PUBLISHED.values(), ids=PUBLISHED)
def test_published_slurm_values(shared, names):
    texts = [(shared / "data/sunk-values" / name).read_text() for name in names]
    conversion, text = migrated(*texts)
    assert_accounted(merge({}, *map(yaml.safe_load, texts)), conversion)
    assert yaml.safe_load(text) == conversion.values
    assert OLD_NAMES.findall(text) == []
    assert [line for each in texts for line in re.findall(r"^ *(#.*)", each, re.MULTILINE) if line not in text] == []
    again, _ = migrated(text)
    assert not ids(again, "warning") & {"leftover-key", "leftover-shape", "unknown-key"}


def test_published_sunk_values(shared):
    conversion, _ = migrated((shared / "data/sunk-values/base-sunk-values.yaml").read_text())
    assert_holds(conversion.values, "scheduler: GONE, operator.podMonitor: GONE, moco.enabled: false, accounting: GONE")
