"""Each platform goes up a release while jobs run, in a sandbox of its own.

Slinky's goes from Debian stable's Slurm to Debian unstable's, and so converts its database and its state.
"""

import pytest

from sandbox.image import rootfs
from tests.e2e.conftest import fresh_sandbox
from tests.support.clusters import SANDBOX_SLINKY
from tests.support.modules import ids, ok
from tests.support.sunkcluster import CONTROL, CPU
from tests.support.upgrading import ADMIN_REASON, UNTIL_RELEASED, Journey, Site, Stream, backup_to, finding, steps

SUNK_CHARTS = "http://charts.sandbox.test/sunk"
COMMON = {"name": "hpc", "namespace": "hpc", "allow": ["node-capacity", "cgroup-v1"], "timeout": 400}
NODES = [{"name": "cpu", "count": 3, "memory": "1Gi"}]
BEFORE = {
    "slinky": {
        **SANDBOX_SLINKY,
        "version": "1.1.2",
        "nodes": [{**NODES[0], "cpu": "16"}],
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
    },
    "sunk": {
        "platform": "sunk",
        "version": "8.0.0",
        "charts": {"repository": SUNK_CHARTS},
        "nodes": NODES,
        "database": {"backend": "moco"},
    },
    "sunkcluster": {"platform": "sunkcluster", "version": "8.0.0", "nodes": [CONTROL, {**CPU, "count": 3}]},
}
AFTER = {"slinky": "1.2.1", "sunk": "8.1.0", "sunkcluster": "8.1.0"}
TAGS = {"slinky": "26.05-ubuntu26.04", **dict.fromkeys(("sunk", "sunkcluster"), "v25.11.8-coreweave.1-ubuntu24.04")}
STAGES = {
    "slinky": "backup hold crds operator chart slurmdbd slurmctld canary workers login verify",
    "sunk": "backup operator chart slurmdbd slurmctld canary workers finish verify",
    "sunkcluster": "backup cluster finish verify",
}


def site_of(platform, sandbox, folder):
    if platform == "sunkcluster":
        chart = ("sunk-self-service", "--repo", SUNK_CHARTS)
        sandbox.run("helm", "install", "provider", *chart, "-n", "cw-sunk", "--create-namespace", "--wait")
    return Site(sandbox, {**BEFORE[platform], **COMMON, "backup": backup_to(folder)})


@pytest.fixture(scope="module", params=BEFORE)
def journey(request, tmp_path_factory):
    with fresh_sandbox() as sandbox:
        site = site_of(request.param, sandbox, tmp_path_factory.mktemp("backups"))
        yield Journey(site, Stream(site) if request.param == "slinky" else None).make(AFTER[request.param])


@pytest.fixture
def platform(journey):
    return journey.site.description["platform"]


def test_every_daemon_runs_the_new_image(journey, platform):
    site = journey.site
    assert journey.seen["upgrade"]["stages"] == STAGES[platform].split()
    for daemon in ("slurmdbd", "slurmctld", "slurmd"):
        assert {image.rpartition(":")[2] for image in site.images(daemon)} == {TAGS[platform]}
    assert set(site.worker_uids().values()).isdisjoint(journey.pods.values())
    assert site.leftovers() == []


def test_slurm_goes_up_a_real_release_where_the_tags_have_two(journey, platform):
    old, new = map(rootfs.slurm_version, rootfs.SUITES)
    assert (journey.versions, journey.site.versions()) == ({old}, {new if platform == "slinky" else old})
    said = {each["id"] for each in journey.seen["rehearsal"]["findings"]}
    assert said & {"one-way", "old-nodes-closed"} == (
        {"one-way", "old-nodes-closed"} if platform == "slinky" else set()
    )
    if platform == "slinky":
        assert "segment_size" in journey.site.job_columns() - journey.job_columns


def test_every_job_completes_once_unless_the_policy_requeues_it(journey):
    assert journey.held == (["RUNNING"], True)
    journey.site.await_runs(journey.running, "COMPLETED")
    journey.site.await_runs(journey.queued, "COMPLETED")
    journey.site.await_runs(journey.requeued, "REQUEUED", "COMPLETED")
    if journey.stream:
        assert journey.stream.ends() == ({"COMPLETED": 300}, {"COMPLETED": 24})


def test_records_keys_and_claims_are_the_same(journey):
    assert all(journey.belongings.values())
    assert journey.site.belongings(journey.past) == journey.belongings


def test_the_admins_drain_survives_and_no_other_stays(journey):
    assert journey.site.drains() == {journey.drained: ADMIN_REASON}
    assert journey.site.runs(journey.kept_out) == ["PENDING"]


def test_check_mode_wrote_nothing_and_predicted_what_happened(journey, platform):
    rehearsal, upgrade = journey.seen["rehearsal"], journey.seen["upgrade"]
    assert journey.rehearsal_writes == []
    assert (rehearsal["stages"], steps(rehearsal)) == (upgrade["stages"], steps(upgrade))
    assert f"job {journey.requeued} of" in finding(rehearsal, "jobs-requeued")["reason"]
    assert f"job {journey.running} of" in finding(rehearsal, "jobs-awaited")["reason"]
    assert upgrade["requeued"] == ([] if platform == "sunk" else [journey.requeued])


def test_a_second_run_at_the_same_time_is_refused(journey):
    assert ids(journey.seen["rival"]) == ["run-in-progress"]


def test_afterwards_neither_upgrade_nor_create_has_anything_to_do(journey):
    assert not ok(journey.site.run())["changed"]
    assert not ok(journey.site.run("cluster", check=True))["changed"]


def test_the_way_back_is_refused(journey, platform):
    assert "downgrade" in ids(journey.site.run(version=BEFORE[platform]["version"]))


def test_a_bad_image_costs_the_canary_for_a_moment(journey, platform):
    site = journey.site
    before, images = site.worker_uids(), site.images("slurmd")
    if platform == "sunkcluster":
        site.sandbox.run("ctr", "--namespace", "k8s.io", "images", "rm", next(iter(images)).replace("cu130", "cu131"))
    bad = {"cuda_version": "13.1"} if platform == "sunkcluster" else {"worker": "sandbox.local/slurm:missing"}
    budget = {} if platform == "sunkcluster" else {"max_unavailable": "100%"}
    result = site.run(images=bad, upgrade={"backup": False, **budget})
    assert ids(result) == ["image-unavailable", "rolled-back"]
    assert sum(before[name] != uid for name, uid in site.worker_uids().items()) == 1
    assert site.images("slurmd") == images
    assert site.drains() == {journey.drained: ADMIN_REASON}
    assert ids(site.run("cluster", check=True)) == ["operation-unfinished"]
    ok(site.run(upgrade={"backup": False, "verify": False}))
    assert site.leftovers() == []


@pytest.mark.soak
def test_no_job_meets_two_releases_where_the_operator_rolls(tmp_path):
    with fresh_sandbox() as sandbox:
        site = site_of("sunk", sandbox, tmp_path)
        ok(site.run("cluster"))
        first, drained, held = sorted(site.workers())
        site.slurm("scontrol", "update", f"NodeName={drained}", "State=DRAIN", f"Reason={ADMIN_REASON}")
        kept_out = site.submit("true", "--nice=1000", f"--nodelist={drained}")
        running = site.submit(UNTIL_RELEASED, "--no-requeue", f"--nodelist={held}")
        site.await_runs(running, "RUNNING")
        site.description["images"] = dict.fromkeys(("accounting", "controller", "worker"), "sandbox.local/slurm:26.05")
        process = site.start()
        try:
            site.await_during("the new slurmctld", lambda: site.slurm_runs(rootfs.UNSTABLE), process)
            site.await_release(first, rootfs.UNSTABLE)
            wide = site.submit("srun true", "--no-requeue", "--nice=100", "--nodes=2")
            site.await_runs(site.submit("srun true"), "COMPLETED")
            assert site.runs(wide) == ["PENDING"]
            site.release(held)
            ok(site.result(process))
        finally:
            site.kill(process)
        site.await_runs(running, "COMPLETED")
        site.await_runs(wide, "COMPLETED")
        assert (site.runs(kept_out), site.drains(), site.leftovers()) == (["PENDING"], {drained: ADMIN_REASON}, [])


@pytest.mark.soak
@pytest.mark.parametrize("platform", BEFORE)
def test_killed_at_each_step_it_reaches_the_same_end(platform, tmp_path):
    with fresh_sandbox() as sandbox:
        site = site_of(platform, sandbox, tmp_path)
        ok(site.run("cluster"))
        node, past = max(site.workers()), site.submit("true")
        site.await_runs(past, "COMPLETED")
        site.slurm("scontrol", "update", f"NodeName={node}", "State=DRAIN", f"Reason={ADMIN_REASON}")
        queued, belongings = site.submit("true", "--hold"), site.belongings(past)
        site.description["version"] = AFTER[platform]
        backup, *stages = STAGES[platform].split()
        for step in (backup, "versions", *stages):
            for worked in (False, True):
                assert site.run(kill_at=(step, worked)) == {"killed": True}
        ok(site.run())
        site.slurm("scontrol", "release", queued)
        site.await_runs(queued, "COMPLETED")
        assert {image.rpartition(":")[2] for image in site.images("slurmd")} == {TAGS[platform]}
        assert (site.belongings(past), site.drains(), site.leftovers()) == (belongings, {node: ADMIN_REASON}, [])
        assert not ok(site.run("cluster", check=True))["changed"]
