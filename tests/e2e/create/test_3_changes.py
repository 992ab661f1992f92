"""Changes to running clusters. Each test leaves its cluster changed, so their order counts."""

from tests.support.clusters import PUBLIC_KEY, blocker_ids, inventory

HOLD = "--wrap=until [ -e /home/release ]; do sleep 1; done"


def test_a_closed_partition_stays_closed_across_a_restart_and_a_described_state_is_set(fleet, alpha):
    def states():
        return dict(line.split() for line in fleet.slurm("alpha", "sinfo", "-hs", "-o", "%R %a").splitlines())

    def controller():
        return fleet.sandbox.kubectl("get", "pod/alpha-controller-0", "-n", "alpha")["metadata"]["uid"]

    fleet.login("scontrol", "update", "PartitionName=batch", "State=DOWN")
    job, before = fleet.submit("--wrap=true"), controller()
    without_flag = {**alpha, "slurm_conf": {"ReconfigFlags": ""}}
    assert blocker_ids(fleet.create("--check", alpha=without_flag)) == {"partition-reopens"}

    batch, accel = alpha["partitions"]
    play = fleet.create(alpha={**alpha, "partitions": [batch, {**accel, "conf": {"State": "DRAIN"}}]})
    assert (play.rc, controller() != before) == (0, True), play.output
    assert states() == {"batch": "down", "accel": "drain"}
    assert fleet.create(alpha=alpha).rc == 0
    assert states() == {"batch": "down", "accel": "up"}
    assert fleet.slurm("alpha", "squeue", "-h", f"--job={job}", "-o", "%T").strip() == "PENDING"
    fleet.login("scontrol", "update", "PartitionName=batch", "State=UP")
    fleet.await_state(job, "COMPLETED")


def test_a_shrink_spares_the_running_job_or_is_refused(fleet, alpha):
    job = fleet.submit("--nodelist=cpu-1", HOLD)
    fleet.await_state(job, "RUNNING")
    fleet.login("scontrol", "update", "NodeName=gpu-0", "State=DRAIN", "Reason=bad fan")

    alpha["nodes"][0]["count"] = 0
    mark = fleet.sandbox.audit.mark()
    play = fleet.create(alpha=alpha)
    assert blocker_ids(play) == {"ends-jobs"}, play.output
    assert f"job {job} of root" in " ".join(play.output.split())
    assert fleet.sandbox.audit.writes(mark) == []

    # Left alone, the operator would take the highest number, which is the busy one.
    alpha["nodes"][0]["count"] = 1
    play = fleet.create(alpha=alpha)
    assert (play.rc, play.changed) == (0, 1), play.output
    assert sorted(fleet.login("sinfo", "-hN", "-o", "%N %E").splitlines()) == ["cpu-1 none", "gpu-0 bad fan"]
    fleet.login("touch", "/home/release")
    fleet.await_state(job, "COMPLETED")


def test_a_group_and_its_partition_go_only_with_consent_and_no_job_record(fleet, alpha):
    fleet.login("scontrol", "update", "NodeName=gpu-0", "State=RESUME")
    fleet.await_state(fleet.submit("--partition=accel", "--wrap=true"), "COMPLETED")
    del alpha["nodes"][1], alpha["partitions"][1]
    play = fleet.create(alpha=alpha)
    assert blocker_ids(play) == {"deletes-stateful", "partition-in-use"}, play.output


def test_a_role_alone_changes_its_part_only_and_a_revoked_key_is_gone(fleet, alpha, tmp_path):
    other_key = PUBLIC_KEY.replace("Gb0Qz9", "Other1")
    alpha["login"]["root_keys"] = [other_key]
    alpha["nodes"] = []
    playbook = tmp_path / "login.yml"
    playbook.write_text("- {hosts: all, gather_facts: false, roles: [slipway.slurm.login]}")

    def others():
        pods = fleet.sandbox.kubectl("get", "pods", "-n", "alpha", "-l", "app.kubernetes.io/name!=login")["items"]
        return {pod["metadata"]["uid"] for pod in pods}

    before = others()
    play = fleet.sandbox.playbook(playbook, inventory(alpha=alpha))
    assert (play.rc, play.changed) == (0, 1), play.output
    assert others() == before
    assert fleet.login("cat", "/root/.ssh/authorized_keys").strip() == other_key


def test_a_new_webhook_ca_does_not_break_admission_and_drift_is_repaired(fleet, beta):
    fleet.sandbox.run("kubectl", "scale", "-n", "beta", "nodeset.slinky.slurm.net/beta-worker-cpu", "--replicas=0")
    beta["operator"] = {"resources": {"cpu": "100m"}}
    beta["slurm_conf"] = {"MaxArraySize": 77}
    beta["allow"].append("operator-mid-roll:beta/beta-worker-cpu")  # Its pod may not have gone yet.
    assert blocker_ids(fleet.create("--check", beta=beta)) == {"operator-shared"}
    beta["allow"].append("operator-shared")
    play = fleet.create("-v", beta=beta)
    assert (play.rc, play.changed) == (0, 1), play.output
    assert "restarts it for its new CA" in play.output
    assert "MaxArraySize            = 77" in fleet.slurm("beta", "scontrol", "show", "config")
    assert fleet.slurm("beta", "srun", "--chdir=/tmp", "hostname").strip() == "cpu-0"


def test_scale_in_stops_when_slurm_gives_no_answer(fleet, beta):
    fleet.sandbox.run("kubectl", "scale", "-n", "slinky", "deploy/slurm-operator", "--replicas=0")
    fleet.sandbox.run("kubectl", "scale", "-n", "beta", "statefulset/beta-controller", "--replicas=0")
    beta["nodes"][0]["count"] = 0
    beta["allow"].append("operator-shared")
    assert blocker_ids(fleet.create(beta=beta)) == {"slurm-silent"}
    assert (
        fleet.sandbox.kubectl("get", "-n", "beta", "nodeset.slinky.slurm.net/beta-worker-cpu")["spec"]["replicas"] == 1
    )
