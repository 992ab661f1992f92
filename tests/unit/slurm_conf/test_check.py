"""Slurm's settings are checked as the daemons will read them, with no cluster."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers

from tests.support.adoption import BY_HAND, adopted, files_of
from tests.support.clusters import SLINKY, checked, refusals
from tests.support.sunkcluster import CONTROL

SUNK_7 = {"platform": "sunk", "version": "7.6.1", "name": "hpc", "nodes": [{"name": "cpu", "count": 1}]}
SUNK_8 = {**SUNK_7, "version": "8.3.0"}
SUNK_6 = {**SUNK_7, "version": "6.10.0"}
MANAGED = {**SUNK_8, "platform": "sunkcluster", "nodes": [CONTROL]}
SLINKY_1_1 = {**SLINKY, "version": "1.1.2"}
ALL = [SLINKY, SLINKY_1_1, SUNK_6, SUNK_7, SUNK_8, MANAGED]
everywhere = pytest.mark.parametrize("base", ALL, ids=lambda each: f"{each['platform']}-{each['version']}")


def only(base, **sections):
    description, findings = checked({**base, **sections})
    [finding] = blockers(apply_allow_list(findings, description.allow))
    return finding


def test_each_bad_key_has_its_own_finding():
    variables = {
        **SLINKY,
        "slurm_conf": {"MaxArrySize": 5000, "SelectType": "select/cons_res"},
        "cgroup_conf": {"CgroupReleaseAgentDir": "/etc/agents"},
        "database": {"backend": "mariadb", "conf": {"SlurmctldPidFile": "/run/ctl.pid"}},
    }
    found = {each.path: (each.id, each.fix) for each in blockers(checked(variables)[1])}
    assert found == {
        "slipway_slurm_conf.MaxArrySize": (
            "unknown-slurm-key",
            "The nearest key is MaxArraySize. A patched Slurm may know it.",
        ),
        "slipway_slurm_conf.SelectType": ("invalid-slurm-value", "Its successor is select/cons_tres."),
        "slipway_cgroup_conf.CgroupReleaseAgentDir": ("removed-slurm-key", "Remove it; nothing takes its place."),
        "slipway_database.conf.SlurmctldPidFile": ("misplaced-slurm-key", "Move it to slipway_slurm_conf."),
    }


@everywhere
@pytest.mark.parametrize(
    ("conf", "id", "advice"),
    [
        ({"MaxJobCnt": 5}, "unknown-slurm-key", "MaxJobCount"),
        ({"KillWait": "soon"}, "invalid-slurm-value", "0 to 65,535"),
        ({"SlurmdTimeout": 86400}, "invalid-slurm-value", "0 to 65,535"),
        ({"DebugFlags": "Backfil"}, "invalid-slurm-value", "Backfill"),
        ({"ConstrainCores": "yes"}, "misplaced-slurm-key", "slipway_cgroup_conf"),
        ({"AccountingStoreJobComment": "yes"}, "removed-slurm-key", "AccountingStoreFlags=job_comment"),
        ({"PreemptType": "preempt/qos", "PreemptMode": "OFF"}, "conflicting-slurm-keys", "REQUEUE"),
        ({"Include": "/etc/slurm/more.conf"}, "unknown-slurm-key", "Remove it"),
        ({"MailDomain": "a.example KillWait=3"}, "invalid-slurm-value", "double quotes"),
    ],
)
def test_a_mistake_is_refused_on_every_platform(base, conf, id, advice):
    finding = only(base, slurm_conf=conf)
    assert (finding.id, finding.path) == (id, f"slipway_slurm_conf.{next(iter(conf))}")
    assert advice in finding.fix


@everywhere
def test_usual_settings_pass(base):
    conf = {"preemptmode": "REQUEUE", "PreemptType": "preempt/qos", "InteractiveStepOptions": '"--pty bash"'}
    assert refusals({**base, "slurm_conf": conf}) == []


@pytest.mark.parametrize(
    ("base", "overrides", "path"),
    [
        (SLINKY, {"controller": {"extraConfMap": {"MaxJobCnt": "5"}}}, "controller.extraConfMap.MaxJobCnt"),
        # The chart writes this number as 1e+06.
        (SLINKY, {"controller": {"extraConfMap": {"MaxJobCount": 1000000}}}, "controller.extraConfMap.MaxJobCount"),
        (SLINKY, {"nodesets": {"cpu": {"extraConf": "Wieght=3"}}}, "nodesets.cpu.extraConf"),
        (SLINKY, {"nodesetDefaults": {"extraConfMap": {"Wieght": "3"}}}, "nodesetDefaults.extraConfMap.Wieght"),
        (SLINKY, {"partitions": {"all": {"configMap": {"MaxTim": "3"}}}}, "partitions.all.configMap.MaxTim"),
        (SLINKY, {"configFiles": {"cgroup.conf": "# mine\r\nConstrainCore=yes\r\n"}}, "configFiles.cgroup.conf"),
        (SLINKY, {"configFiles": {"gres.conf": "Name=gpu File=/dev/nvidia[0-7] Count=4"}}, "configFiles.gres.conf"),
        (SLINKY, {"configFiles": {"cgroup.conf": "Include = more.conf"}}, "configFiles.cgroup.conf"),
        (SLINKY, {"configFiles": {"gres.conf": "Type=h100 Name=gpu"}}, "configFiles.gres.conf"),
        (SUNK_7, {"compute": {"partitions": {"all": "Nodes=ALL MaxTim=3"}}}, "compute.partitions.all"),
        (SUNK_7, {"accounting": {"config": {"PurgeJobAfter": "1year"}}}, "accounting.config.PurgeJobAfter"),
        (SUNK_8, {"partitions": {"all": {"config": {"State": "OPEN"}}}}, "partitions.all.config.State"),
        (SUNK_8, {"slurmConfig": {"cgroupConfig": {"KillWait": "1"}}}, "slurmConfig.cgroupConfig.KillWait"),
        (SUNK_8, {"compute": {"nodes": {"cpu": {"config": {"Wieght": 1}}}}}, "compute.nodes.cpu.config.Wieght"),
        (MANAGED, {"slurmConfig": {"MaxJobCnt": "5"}}, "slurmConfig.MaxJobCnt"),
    ],
)
def test_overrides_are_checked(base, overrides, path):
    assert only(base, overrides=overrides).path == f"slipway_overrides.{path}"


@pytest.mark.parametrize("base", [SLINKY, SUNK_7, SUNK_8])
@pytest.mark.parametrize("weights", ["CPUSpecList=0", "CPU=1,GPU=2", "CPU", "Mem=1x"])
def test_weights_that_slurmctld_cannot_read_are_refused(base, weights):
    node, partition = {"name": "cpu", "count": 1}, {"name": "all"}
    assert only(base, nodes=[{**node, "conf": {"TRESWeights": weights}}]).id == "invalid-slurm-value"
    assert "GRES/gpu" in only(base, partitions=[{**partition, "conf": {"TRESBillingWeights": weights}}]).fix


@pytest.mark.parametrize("base", [SLINKY, SUNK_7, SUNK_8])
def test_a_weighted_resource_must_be_tracked(base):
    def billing(weights):
        return [{"name": "all", "conf": {"TRESBillingWeights": weights}}]

    base = {**base, "nodes": [{"name": "gpu", "count": 1, "gpus": 8}]}
    base |= {"database": {"backend": "mariadb"}} if base["platform"] == "slinky" else {}
    assert refusals({**base, "partitions": billing("CPU=1.0,Mem=0.25G,GRES/gpu=2.0,gres/gpumem=1G")}) == []
    typed = {**base, "partitions": billing("GRES/gpu:h100=4")}
    finding = only(typed, slurm_conf={"AccountingStorageTRES": "gres/gpu"})
    assert (finding.id, finding.path) == ("conflicting-slurm-keys", "slipway_partitions[0].conf.TRESBillingWeights")
    assert refusals({**typed, "slurm_conf": {"AccountingStorageTRES": "gres/gpu,gres/gpu:H100"}}) == []


def test_gpus_cannot_be_weighted_without_accounting():
    nodes = [{"name": "gpu", "count": 1, "gpus": 8, "conf": {"TRESWeights": "GRES/gpu=2"}}]
    assert only(SLINKY, nodes=nodes).id == "conflicting-slurm-keys"


def test_an_included_file_is_read():
    files = {"cgroup.conf": "Include more.conf", "more.conf": "ConstrainCore=\\\n  yes\nInclude more.conf\n"}
    finding = only(SLINKY, overrides={"configFiles": files})
    assert finding.path == "slipway_overrides.configFiles.more.conf"
    assert "ConstrainCores" in finding.fix


def test_an_archive_needs_a_volume():
    database = {"backend": "mariadb", "conf": {"ArchiveJobs": "yes", "ArchiveDir": "/archive/"}}
    assert only(SLINKY, database=database).path == "slipway_database.conf.ArchiveDir"
    mounted = {"accounting": {"slurmdbd": {"volumeMounts": [{"name": "archive", "mountPath": "/archive"}]}}}
    assert refusals({**SLINKY, "database": database, "overrides": mounted}) == []


def test_the_final_value_counts():
    overrides = {"controller": {"extraConfMap": {"KillWait": "30"}}}
    assert refusals({**SLINKY, "slurm_conf": {"KillWait": "soon"}, "overrides": overrides}) == []


@pytest.mark.parametrize("base", [SLINKY, SLINKY_1_1, SUNK_8, MANAGED])
def test_what_the_operator_adds_counts(base):
    assert "MaxNodeCount" in only(base, slurm_conf={"SelectType": "select/linear"}).reason


def test_our_own_default_gives_way_to_prolog_flags_that_it_cannot_run_with():
    assert refusals({**SLINKY, "slurm_conf": {"PrologFlags": "Alloc"}}) == []
    conf = {"PrologFlags": "Alloc", "SlurmctldParameters": "enable_stepmgr"}
    assert only(SLINKY, slurm_conf=conf).id == "conflicting-slurm-keys"


def test_a_key_must_suit_every_release_that_reads_it():
    conf = {"HealthCheckTimeout": 30}
    assert refusals({**SLINKY, "slurm_conf": conf}) == []
    older = [{"name": "cpu", "count": 1, "image": "example.org/slurmd:25.11-cuda"}]
    assert "new in Slurm 26.05, and Slurm 25.11" in only(SLINKY, slurm_conf=conf, nodes=older).reason
    assert only(SLINKY, slurm_conf={"DefSegmentSize": 4}).id == "unknown-slurm-key"
    assert refusals({**SLINKY, "slurm_conf": {"DefSegmentSize": 4}, "images": {"slurm_version": "26.11"}}) == []


@everywhere
def test_an_unknown_key_is_accepted_by_name_only(base):
    conf = {"SitePatch": 1, "OtherPatch": 1}
    finding = only(base, slurm_conf=conf, allow=["unknown-slurm-key", "unknown-slurm-key:SitePatch"])
    assert "'unknown-slurm-key:OtherPatch'" in finding.fix


def test_the_keys_of_coreweaves_build_are_known_there_only():
    assert refusals({**SUNK_8, "slurm_conf": {"SlurmJobSkipIds": "4"}}) == []
    assert only(SLINKY, slurm_conf={"SlurmJobSkipIds": "4"}).id == "unknown-slurm-key"


@pytest.mark.parametrize(
    "conf", [{"SlurmctldPort": 7000}, {"SlurmdUser": "slurm"}, {"AuthAltTypes": "auth/munge"}, {"SlurmdLogFile": "/x"}]
)
def test_slinkys_own_keys_cannot_change(conf):
    assert only(SLINKY, slurm_conf=conf).id == "operator-slurm-key"
    assert refusals({**SLINKY, "slurm_conf": {"SlurmctldPort": 6817}}) == []


@pytest.mark.parametrize("key", ["KillWait", "DebugFlags", "SelectType", "SlurmdUser", "Unknown", "MailDomain"])
def test_no_value_is_quoted(key):
    findings = checked({**SLINKY, "slurm_conf": {key: "Mk7f3a91 Mk5e8d=Mk0123"}})[1]
    assert blockers(findings)
    assert "Mk" not in repr(findings)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (
            {**BY_HAND, "controller": {"extraConfMap": {"SitePatch": "1", "SlurmdUser": "slurm", "KillWait": "1m"}}},
            {},
        ),
        ({"slurmConfig": {"SitePatch": "1", "KillWait": "1m"}}, {"platform": "sunk", "version": "7.6.1"}),
    ],
)
def test_an_adopted_cluster_keeps_the_keys_that_it_runs_with(values, options):
    variables, findings = adopted(values, **options)
    assert "SitePatch" in str(files_of(variables)["values.yaml"])
    assert "slurm-keys-kept" in {each.id for each in findings}
    added = refusals({**variables, "slurm_conf": {**variables["slurm_conf"], "MaxJobCnt": 1}})
    assert set(added) - set(refusals(variables)) == {("unknown-slurm-key", "slipway_slurm_conf.MaxJobCnt")}
