"""The release note's prose, what it leaves out, and the cases with no faithful result."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.convert import convert
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.options import Options

from tests.support.values import assert_accounted, assert_holds, converted, found, ids, nested

EXTERNAL = "accounting.externalDB: {enabled: true, storageHost: h, storageUser: u, existingSecret: s}"


@pytest.mark.parametrize(
    ("old", "id"),
    [
        ("mysql.enabled: true, moco.enabled: false", "bitnami-mysql"),
        ("mysql.enabled: true, moco.enabled: true", "moco-migration-unfinished"),
        ("moco: {enabled: true, migration: {enabled: true}}", "moco-migration-unfinished"),
        ("accounting.external.enabled: true", "remote-slurmdbd"),
        ("moco.enabled: false", "database-unknown"),
        ("mysql.primary.resources.limits.cpu: 1", "database-unknown"),
        ("accounting.externalDB: {enabled: true, storageHost: h, storageUser: u}", "external-database-incomplete"),
        ("accounting.useExistingSecret: true", "database-secret-unnamed"),
        ("controlPlane.enabled: false", "control-plane-disabled"),
        ("nsscache.cronJobSchedule: '0 9 * * 1-5'", "uneven-schedule"),
        ("nsscache.cronJobSchedule: '*/7 * * * *'", "uneven-schedule"),
        ("nsscache.cronJobSchedule: '0 0 1 * *'", "uneven-schedule"),
        ("nsscache.cronJobSchedule: '61 * * * *'", "invalid-schedule"),
        ("nsscache.cronJobSchedule: 60", "invalid-schedule"),
        ("compute.partitions.auto: Nodes=a", "reserved-partition"),
        ("compute.partitions.p: Nodes=a oops", "invalid-partition"),
        ("compute.partitions.p: Default=maybe", "invalid-partition"),
        ("compute.autoPartition.config: Default=YES", "auto-partition-setting"),
        ("compute.s6.a: {type: oneshot, script: s, packages: [p]}", "invalid-s6-service"),
        ("login.s6.a: {type: oneshot}", "invalid-s6-service"),
        ("global.nodeSelector.affinity: cpu", "unknown-affinity"),
        ("mysql.enabled: 'false'", "wrong-type"),
        ("compute: 5", "wrong-type"),
        ("global.volumes: {name: a}", "wrong-type"),
    ],
)
def test_blocker(old, id):
    assert ids(converted(old), "blocker") == {id}


def test_all_blockers_come_at_once():
    conversion = converted("mysql.enabled: true, login: 1, nsscache.cronJobSchedule: soon")
    assert ids(conversion, "blocker") == {"bitnami-mysql", "wrong-type", "invalid-schedule"}


@pytest.mark.parametrize(
    ("one", "other", "severity"),
    [
        ("syncer.hooksAPI.waitForPodDeletionInterval: 1s",
         "scheduler.hooksAPI.waitForPodDeletionInterval: 9s", "warning"),
        ("controller.priorityClassName: a", "rest.priorityClassName: b", "warning"),
        ("global.labels.team: a", "compute.labels.team: b", "warning"),
        ("login.service.metadata.common.labels.a: b", "login.service.metadata.global.labels.a: c", "warning"),
        ("compute.volumes: [{name: v, a: 1}]", "global.volumes: [{name: v, a: 2}]", "warning"),
        ("scheduler.name: a", "scheduler.config.scheduler.name: b", "warning"),
        ("moco.enabled: true", "accounting.externalDB.enabled: true", "blocker"),
        ("compute.partitions.a: Default=YES", "compute.partitions.b: Default=YES", "blocker"),
        ("sssdContainer.enabled: true", "nsscache.enabled: true", "blocker"),
        (
            "compute.nodes.a: {enabled: true, definitions: [cu128]}",
            "compute.nodes.b: {enabled: true, definitions: [cu130]}",
            "blocker",
        ),
    ],
)  # fmt: skip
def test_two_settings_that_disagree_are_both_named(one, other, severity):
    finding = found(converted(f"{one}, {other}", major="7"), "settings-disagree")[0]
    assert finding.severity == severity
    assert one.split(":")[0] in finding.reason
    assert other.split(":")[0] in finding.reason


def test_two_settings_that_agree_are_no_finding():
    interval = "hooksAPI.waitForPodDeletionInterval: 1s"
    assert not found(converted(f"syncer.{interval}, scheduler.{interval}"), "settings-disagree")


@pytest.mark.parametrize(
    ("schedule", "seconds"),
    [
        ("* * * * *", 60),
        ("0,30 * * * *", 1800),
        ("5-59/15 * ? * *", 900),
        ("0 */6 * * *", 21600),
        ("30 2 * * *", 86400),
        ("0 0 * * SUN", 604800),
        ("@hourly", 3600),
        ("@every 1m30s", 90),
    ],
)
def test_schedule(schedule, seconds):
    assert converted({"nsscache.cronJobSchedule": schedule}).values["nsscache"]["fetchInterval"] == seconds


@pytest.mark.parametrize(
    ("old", "new"),
    [
        # What the user set stays, a null too; but a switch that null left off is pinned off.
        ("compute.ssh.enabled: true, cleanupCompleting.verbose: false",) * 2,
        ("controller.stateVolume.storageClassName: null",) * 2,
        ("compute.ssh.enabled: null", "compute.ssh.enabled: false"),
        ("nsscache.enabled: null", "nsscache.enabled: false"),
        ("slurmConfig.slurmctldparameters: a", "slurmConfig.SlurmctldParameters: GONE"),
        ("slurmConfig.UnkillableStepTimeout: 60", "cleanupCompleting.timeoutSeconds: 720"),
        ("slurmConfig: {Prolog: null, cgroupConfig: {ConstrainCores: yes}}", "slurmConfig.Prolog: '',"
         " slurmConfig.cgroupConfig.ConstrainCores: 'yes'"),
        ("slurm-login.enabled: true", "login.userPods.pod.resources.requests: {cpu: 500m, memory: 300Mi}"),
        ("scheduler.enabled: true", "scheduler.config.scheduler.name: tenant-slurm-slurm-scheduler"),
        ("syncer.config.slurm.protocolVersion: 2505", "slurmCluster.spec.protocolVersion: '25_05', syncer: GONE"),
        ("global.nodeSelector.affinity: {pool: cpu}, login.affinity: {podAffinity: {}}",
         "login.common.pod.affinity: {podAffinity: {}}"),
        ("global.volumes: [{name: g}], compute.volumes: [{name: c}], login.volumes: [{name: l}]",
         "login.common.pod.volumes: [{name: g}, {name: c}, {name: l}], compute.volumes: [{name: g}, {name: c}]"),
        ("moco.mysqlCluster.config: {max_connections: 500, slow_query_log: on}",
         "database.mysqlCluster.config: {max_connections: '500', slow_query_log: 'ON'}"),
        (f"{EXTERNAL}, moco: {{enabled: false, mysqlCluster: {{auth: {{storageUser: other}}}}}}",
         "accounting.database.storageUser: u, moco: GONE"),
        ("compute.partitions: {all: null, old: null}", "partitions: {all: {enabled: false}}"),
        ("compute.partitions.p: 'Nodes={{ .Values.a }} MaxTime=1 # why'",
         "partitions.p.config: {Nodes: '{{ .Values.a }}', MaxTime: '1'}"),
        ("login.s6.a: {type: oneshot, script: s, dependencies: [b]}",
         "login.s6.a: {type: oneshot, script: s, depends: [b], timeoutUp: 3600000}"),
        ("compute.s6.a: {type: oneshot, packages: [p]}", "compute.s6: [{name: a, type: oneshot, packages: [p]}]"),
        ("login.service.metadata: [{name: ada, labels: {a: b}}, {name: slurm-login-0, labels: {c: d}}]",
         "login.common.service.individual: {ada: {labels: {a: b}}}"),
        ("nsscache.nsscacheConfig.default.scim_users_parameters: 'filter=a&groups=x,z'", "nsscache.groups: [x, z]"),
        ("nsscache.nsscacheConfig: {default: {source: ldap}, passwd: {ldap_override_home_dir: /h/%%u}}",
         "nsscache.overrideHomeDirectory: /h/%%u"),
        ("compute.nodes: {base: {definitions: [cu130]}, a: {enabled: true, definitions: [cu128, base]},"
         " own: {enabled: true, definitions: [cu124], image: {repository: r}}}", "compute.cudaVersion: '13.0'"),
        ("compute.nodes.layer.nodeSelector: {a: b}", "compute.nodes.layer: {}"),
        ("sunkScheduler.enabled: true, autoPartition.enabled: false", "scheduler: GONE, partitions: GONE"),
    ],
)  # fmt: skip
def test_result(old, new):
    conversion = converted(old)
    assert not conversion.blocked
    assert_holds(conversion.values, new)
    assert_accounted(nested(old), conversion)


@pytest.mark.parametrize(
    ("old", "id"),
    [
        ("", "database-assumed"),
        (EXTERNAL, "external-database-secret"),
        ("accounting.enabled: false", "always-on"),
        ("rest.enabled: true", "rest-renamed"),
        ("rest.replicas: 2", "rest-off"),
        ("scheduler.enabled: true", "low-profile-forced"),
        ("controller.image.tag: v25.05.3-coreweave.5-ubuntu22.04", "old-slurm-image"),
        ("scheduler.config.slurm.protocolVersion: '24_11'", "protocol-unsupported"),
        ("compute.nodes.a: {enabled: true, definitions: [cu122]}", "deprecated-cuda"),
        ("compute.s6.a: {type: oneshot, script: s, timeoutUp: 0}", "s6-timeout"),
        ("nsscache.nsscacheConfig.default.ldap_rfc2307bis: 'false'", "nsscache-word-is-true"),
        ("nsscache.nsscacheConfig.passwd.ldap_override_home_dir: /home/%u", "nsscache-percent"),
        ("login.service.metadata.0: {labels: {a: b}}", "login-service-gone"),
        ("sunkScheduler.enabled: true", "dead-key"),
        ("compute.partitions.p: null", "partition-empty"),
        ("clusterName: a", "cluster-name"),
    ],
)
def test_warning(old, id):
    assert id in ids(converted(old), "warning")


def test_an_unknown_key_stays_and_its_nearest_known_one_is_named():
    conversion = converted("compute.nodes.a.replics: 2")
    assert_holds(conversion.values, "compute.nodes.a.replics: 2")
    assert [(f.path, f.fix) for f in found(conversion, "unknown-key")] == [
        ("compute.nodes.a.replics", "Did you mean replicas?")
    ]


def test_new_defaults_are_reported_instead_of_pinned():
    old = "moco.enabled: true, scheduler.enabled: true, compute.volumes: [{name: v}]"
    pinned, plain = converted(old), converted(old, keep_behaviour=False)
    assert [added.path for added in plain.additions] == []
    assert {f.path for f in found(plain, "default-changed")} == {".".join(added.path) for added in pinned.additions}
    assert "login" not in plain.values
    assert found(plain, "login-volumes")


def test_the_scheduler_keeps_its_name_in_any_release():
    values = converted("scheduler.enabled: true", release="hpc", namespace="lab").values
    assert_holds(values, "scheduler.config.scheduler.name: lab-hpc-scheduler")


@pytest.mark.parametrize(
    ("old", "options", "groups"),
    [
        ("", {"login_groups": ("a",)}, "[{name: a, userPods: false, groupPods: true}]"),
        ("", {"login_groups": ("a",), "keep_behaviour": False}, "[{name: a, userPods: true, groupPods: true}]"),
        (
            "login.enabled: false, slurm-login: {enabled: true, directoryCache: {selectGroups: [b]}}",
            {},
            "[{name: b, userPods: true, groupPods: false}]",
        ),
        ("login.enabled: false", {}, "GONE"),
    ],
)
def test_login_groups(old, options, groups):
    conversion = converted(old, **options)
    assert_holds(conversion.values, f"login.groups: {groups}")
    assert not found(conversion, "no-login-pods")


@pytest.mark.parametrize(
    ("target", "more", "is_lost"),
    [
        ("8.0.0", "", True),
        ("8.1.0", "", False),
        ("8.3", "slurmConfig.PrologFlags: 'Alloc,NoHold'", True),
        ("v8.2.0", "syncer.config.slurm.protocolVersion: '25_05'", True),
    ],
)
def test_private_tmp(target, more, is_lost):
    conversion = converted(f"slurmConfig.JobContainerType: job_container/tmpfs, {more}", target=target)
    assert_holds(conversion.values, "slurmConfig.JobContainerType: GONE")
    assert ("private-tmp-lost" in ids(conversion, "warning")) is is_lost


@pytest.mark.parametrize("options", [{"target": "8.4.0"}, {"target": "7.6"}, {"release": "A b"}, {"key": "none"}])
def test_invalid_option(options):
    with pytest.raises(Failure, match="invalid-option"):
        converted("", **options)


def test_8x_values_are_unchanged_and_their_leftovers_named():
    values = nested(
        "accounting.database.backend: cwdb, global.labels: {a: b}, login.replicas: 2, controller.etcConfigMap: a,"
        " compute.nodes.a.definitions: [cu128]"
    )
    conversion = convert(values, Options())
    assert conversion.values == values
    leftovers = {finding.path for finding in found(conversion, "leftover-key")}
    assert leftovers == {"global.labels", "login.replicas", "compute.nodes.a.definitions"}
    assert [finding.path for finding in found(conversion, "leftover-shape")] == ["controller.etcConfigMap"]
    assert not found(conversion, "unknown-key")


def test_one_8x_key_does_not_hide_a_7x_file():
    values = converted("login.groups: [{name: a}], login.replicas: 2, moco.enabled: true").values
    assert_holds(values, "login: {groups: [{name: a}]}, moco: GONE")


@pytest.mark.parametrize("key", ["slurm", "research"])
def test_umbrella_key_and_its_siblings_are_kept(key):
    old = f"other.mysql.enabled: true, {key}.moco.enabled: true, {key}.compute.dra.enabled: true"
    conversion = converted(old)
    assert_holds(conversion.values, f"other.mysql.enabled: true, {key}.accounting.database.backend: moco")
    assert found(conversion, "removed-key")[0].path == f"{key}.compute.dra"
    assert_accounted(nested(old), conversion)


def test_an_umbrella_charts_global_reaches_the_chart_and_stays():
    values = converted("global.labels: {a: outer}, slurm.global.labels: {a: inner, b: inner}").values
    assert_holds(values, "global.labels: {a: outer}, slurm.compute.labels: {a: outer, b: inner}, slurm.global: GONE")


def test_both_charts_under_one_umbrella():
    values = converted("sunk: {moco: {enabled: false}, scheduler: {a: b}}, slurm.moco.enabled: true").values
    assert_holds(values, "sunk: {moco: {enabled: false}}, slurm.moco: GONE")


def test_the_input_is_not_changed_and_shared_objects_do_not_leak():
    image = {"name": "controller", "tag": "t"}
    values = {"controller": {"image": image}, "anchors": {"image": image}}
    result = convert(values, Options()).values
    assert image == result["anchors"]["image"] == {"name": "controller", "tag": "t"}
    assert "name" not in result["controller"]["image"]


def test_values_that_hold_themselves_are_refused():
    values = {}
    values["a"] = [values, values]
    with pytest.raises(Failure, match="too-deep"):
        convert(values, Options())
