"""Plan, drain, scale in, rotate and destroy, on one Slinky cluster. Each test leaves it changed, so order counts."""

import base64
import json
import subprocess
from dataclasses import dataclass

import pytest

from tests.support.clusters import SANDBOX_SLINKY, blocker_ids, copy_of, inventory
from tests.support.killing import kill_at_line

HOLD = "--wrap=until [ -e /home/release-$SLURM_JOB_ID ]; do sleep 1; done"


@dataclass
class Cluster:
    sandbox: object
    described: dict

    def play(self, name, *words, **settings):
        return self.sandbox.playbook(f"slipway.slurm.{name}", inventory(day={**self.described, **settings}), *words)

    def ok(self, name, *words, **settings):
        play = self.play(name, *words, **settings)
        assert play.rc == 0, play.output
        return play

    def login(self, *words):
        return self.sandbox.in_pod("day", "deploy/day-login-slinky", *words, container="login")

    def submit(self, *options):
        return self.login("sbatch", "--parsable", "--chdir=/home", *options).strip()

    def await_state(self, job, state):
        def reached():
            return self.login("sacct", "-nPX", f"--jobs={job}", "--format=State").startswith(state)

        self.sandbox.wait_for(f"job {job} to be {state}", reached)

    def hold(self, *options):
        job = self.submit(*options, HOLD)
        self.await_state(job, "RUNNING")
        return job

    def release(self, job):
        self.login("touch", f"/home/release-{job}")

    def reasons(self):
        return dict(line.split(" ", 1) for line in self.login("sinfo", "-hN", "-o", "%N %E").splitlines())

    def secrets(self):
        items = self.sandbox.kubectl("get", "secrets", "-n", "day")["items"]
        return {each["metadata"]["name"]: each["data"] for each in items}

    def start(self, name, folder, **settings):
        (folder / "hosts.yml").write_text(json.dumps(inventory(day={**self.described, **settings})))
        command = self.sandbox.command("ansible-playbook", "-i", folder / "hosts.yml", f"slipway.slurm.{name}")
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, env=self.sandbox.state.environment(), start_new_session=True, **options)


@pytest.fixture(scope="module")
def cluster(own_sandbox):
    described = {
        **copy_of(SANDBOX_SLINKY),
        "namespace": "day",
        "nodes": [{"name": "cpu", "count": 3, "memory": "2Gi"}],
        "storage": {"home": {"size": "1Gi"}},
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
    }
    cluster = Cluster(own_sandbox, described)
    cluster.ok("create")
    return cluster


def test_drain_waits_for_jobs_and_resume_leaves_an_admins_drain(cluster):
    job = cluster.hold("--nodelist=cpu-0")
    cluster.login("scontrol", "update", "NodeName=cpu-2", "State=DRAIN", "Reason=bad fan")
    play = cluster.play("drain", drain_groups="cpu", drain_reason="firmware", timeout=1)
    assert blocker_ids(play) == {"wait-timeout"}, play.output
    assert f"job {job} of root" in " ".join(play.output.split())
    ours = "slipway: drain: firmware"
    assert cluster.reasons() == {"cpu-0": ours, "cpu-1": ours, "cpu-2": "bad fan"}
    cluster.release(job)
    assert cluster.ok("drain", drain_nodes="cpu-[0-1]").changed == 0
    assert cluster.ok("resume").changed == 1
    assert cluster.reasons() == {"cpu-0": "none", "cpu-1": "none", "cpu-2": "bad fan"}


def test_a_plan_says_the_cost_and_the_run_does_that_and_no_more(cluster, tmp_path):
    job = cluster.hold("--nodelist=cpu-0", "--time=2-00:00:00")
    cluster.described["nodes"] = [{"name": "cpu", "count": 2, "memory": "1Gi"}]
    mark = cluster.sandbox.audit.mark()
    play = cluster.play("plan", output_dir=str(tmp_path), fail_on_drift="yes")
    assert (blocker_ids(play), cluster.sandbox.audit.writes(mark)) == ({"drift"}, []), play.output
    (planned,) = json.loads((tmp_path / "plan.json").read_text())["clusters"]
    cost = planned["cost"]
    assert (cost["rolling_nodes"], cost["leaving_nodes"]) == (["cpu-0", "cpu-1"], ["cpu-2"])
    assert ([each["id"] for each in cost["jobs"]], cost["users"]) == ([job], ["root"])
    assert cost["longest_time_left"].startswith("1-23:")
    assert (cost["capacity_lost"], cost["out_at_once"]["nodes"]) == ({"nodes": 1, "cpus": 2, "gpus": 0}, 1)
    assert "cpu-0" in (tmp_path / "plan.html").read_text()

    approved = {"approved_plan": str(tmp_path / "plan.json")}
    assert blocker_ids(cluster.play("create", **approved, slurm_conf={"MaxArraySize": 9})) == {"plan-differs"}
    cluster.release(job)
    cluster.ok("create", **approved)
    # The new pods have less memory than the old records say, which Slurm would take for a fault.
    assert cluster.login("sinfo", "-hN", "-o", "%N %m %T").splitlines() == ["cpu-0 1024 idle", "cpu-1 1024 idle"]
    cluster.await_state(job, "COMPLETED")
    cluster.ok("plan", output_dir=str(tmp_path), fail_on_drift=True)


def test_scale_in_can_wait_for_the_jobs(cluster):
    job = cluster.hold("--nodes=2")
    cluster.described["nodes"][0]["count"] = 1
    assert blocker_ids(cluster.play("create", scale_in="wait", timeout=2)) == {"wait-timeout"}
    assert cluster.reasons() == {"cpu-0": "none", "cpu-1": "slipway: scale-in"}
    cluster.release(job)
    cluster.ok("create", scale_in="wait")
    assert cluster.reasons() == {"cpu-0": "none"}
    cluster.await_state(job, "COMPLETED")


def rest_status(cluster, token):
    headers = ("-H", f"X-SLURM-USER-TOKEN: {token}", "-H", "X-SLURM-USER-NAME: root")
    url = "http://day-restapi:6820/slurm/v0.0.42/diag"
    return cluster.login("curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", *headers, url)


def test_rotate_killed_halfway_refuses_other_work_and_then_finishes(cluster, tmp_path):
    job, before = cluster.hold(), cluster.secrets()
    token = cluster.login("scontrol", "token").strip().partition("=")[2]
    assert rest_status(cluster, token) == "200"
    wanted = {"rotate": "database_password,jwt_key"}
    kill_at_line(cluster.start("rotate", tmp_path, **wanted), "database_password: store")
    assert "operation-unfinished" in blocker_ids(cluster.play("create"))
    play = cluster.ok("rotate", "-vvv", **wanted)
    after = cluster.secrets()
    assert [name for name in ("day-mariadb", "day-auth-jwt", "day-auth-slurm") if before[name] == after[name]] == [
        "day-auth-slurm"
    ]
    assert base64.b64decode(after["day-mariadb"]["password"]).decode() not in play.output
    assert "Every REST token stops working" in play.output
    assert rest_status(cluster, token) != "200"
    assert rest_status(cluster, cluster.login("scontrol", "token").strip().partition("=")[2]) == "200"
    cluster.release(job)
    cluster.await_state(job, "COMPLETED")
    assert cluster.ok("create").changed == 0


@pytest.mark.soak
@pytest.mark.parametrize(
    "step",
    [
        f"{name}: {step}"
        for name, steps in {
            "database_password": ["choose", "set", "store", "restart"],
            "jwt_key": ["choose", "store", "restart"],
        }.items()
        for step in steps
    ],
)
def test_rotate_killed_at_any_step_reaches_the_same_end(cluster, tmp_path, step):
    before, wanted = cluster.secrets(), {"rotate": step.partition(":")[0]}
    kill_at_line(cluster.start("rotate", tmp_path, **wanted), step)
    cluster.ok("rotate", **wanted)
    home = "day-mariadb" if "database" in step else "day-auth-jwt"
    assert cluster.secrets()[home] != before[home]
    cluster.await_state(cluster.submit("--wrap=true"), "COMPLETED")
    assert cluster.ok("create").changed == 0


def test_destroy_refuses_jobs_and_a_later_create_picks_up_where_it_left_off(cluster):
    running = cluster.hold("--exclusive")
    queued = cluster.submit("--hold", "--wrap=true")
    assert blocker_ids(cluster.play("destroy")) == {"not-confirmed", "ends-jobs"}
    cluster.release(running)
    cluster.await_state(running, "COMPLETED")

    def treasures():
        claims = cluster.sandbox.kubectl("get", "pvc", "-n", "day")["items"]
        keys = {name: data for name, data in cluster.secrets().items() if "auth" in name or "keys" in name}
        return {each["metadata"]["uid"] for each in claims}, keys

    before = treasures()
    assert [len(each) for each in before] == [3, 3]
    cluster.ok("destroy", confirm="day")
    cluster.sandbox.wait_for("no pod", lambda: not cluster.sandbox.kubectl("get", "pods", "-n", "day")["items"])
    assert cluster.sandbox.kubectl("get", "deploy", "-n", "slinky")["items"] == []
    assert cluster.ok("destroy", confirm="day").changed == 0

    changed = {"partitions": ["other"], "images": {"slurm_version": "25.11"}}
    assert blocker_ids(cluster.play("create", "--check", **changed)) == {"kept-data-differs"}
    cluster.ok("create")
    assert treasures() == before
    cluster.await_state(running, "COMPLETED")
    cluster.login("scontrol", "release", queued)
    cluster.await_state(queued, "COMPLETED")


def test_a_purge_deletes_what_it_names(cluster):
    assert blocker_ids(cluster.play("destroy", confirm="day", purge="namespace")) == {
        "still-in-use",
        "deletes-stateful",
    }
    cluster.ok("destroy", confirm="day", purge="claims,keys,namespace,crds")
    assert cluster.sandbox.kubectl("get", "namespace", "day", "--ignore-not-found") is None
    assert "slinky" not in cluster.sandbox.run("kubectl", "get", "crds").stdout
