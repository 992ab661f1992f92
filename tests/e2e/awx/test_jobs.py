"""The life of one cluster through AWX's templates. The inventory holds no credential. The tests run in order."""

import base64
import json
import re
import secrets
import subprocess

import pyrage
import pytest
import yaml

from sandbox.directory import openldap
from sandbox.state import CHECKOUT
from sandbox.tools import program
from tests.support.awx import TOKEN, Awx, definitions
from tests.support.backups import Site
from tests.support.clusters import SANDBOX_SLINKY, inventory
from tests.support.directory import Directories

S3_ADDRESS = "127.0.0.1:9900"
S3_LOGIN = {"access_key_id": "slipway", "secret_access_key": secrets.token_hex(16)}
KEY = str(pyrage.x25519.Identity.generate())
CLUSTER = {
    **SANDBOX_SLINKY,
    "version": "1.2.0",
    "namespace": "awx",
    "nodes": [{"name": "cpu", "count": 1, "memory": "1Gi"}],
    "storage": {"home": {"size": "1Gi"}},
    "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
    "login": {"groups": ["slurm-users"]},
    "backup": {"s3": {"bucket": "backups", "endpoint": f"http://{S3_ADDRESS}"}},
    "upgrade": {"verify": False},
    "verify": {"checks": ["drift", "controller", "accounting", "identity", "jobs"]},
}


@pytest.fixture(scope="module")
def bucket(sandbox, tmp_path_factory):
    """MinIO, on the sandbox's loopback."""
    home = tmp_path_factory.mktemp("minio")
    (folder := home / "data" / "backups").mkdir(parents=True)
    user, password = S3_LOGIN.values()
    settings = {"ROOT_USER": user, "ROOT_PASSWORD": password, "BROWSER": "off", "UPDATE": "off"}
    env = {**sandbox.state.environment(), **{f"MINIO_{name}": value for name, value in settings.items()}}
    serve = (program("minio"), "server", "--quiet", "--certs-dir", home, "--address", S3_ADDRESS, home / "data")
    # nsenter passes no signal on, so the server ends with its input.
    words = sandbox.command("sh", "-c", '"$@" & read -r _; kill -9 $!', "sh", *serve)
    with subprocess.Popen(words, env=env, stdin=subprocess.PIPE):
        yield folder


@pytest.fixture(scope="module")
def awx(sandbox, bucket, tmp_path_factory):
    identity, api = Directories(sandbox).ldap(), sandbox.state.api
    connection = {"host": api.host, "bearer_token": api.token, "ssl_ca_cert": api.ca_file.read_text()}
    credentials = {
        TOKEN: {**connection, "verify_ssl": True},
        "Slurm LDAP": {"password": identity["ldap"].pop("bind_password")},
        "Slurm backups": {"key": KEY, **S3_LOGIN},
    }
    return Awx(
        tmp_path_factory.mktemp("awx"),
        inventory(hpc={**CLUSTER, "identity": identity}),
        credentials,
        environment={"AWS_EC2_METADATA_DISABLED": "true"},
        enter=lambda words: sandbox.command(*words),
    )


@pytest.fixture(scope="module")
def site(sandbox):
    return Site(sandbox, {**CLUSTER, "name": "hpc"})


@pytest.fixture
def described(awx):
    return awx.inventory["slurm_clusters"]["hosts"]["hpc"]


def passed(jobs):
    return [name for name, job in jobs.items() if job.ok()]


def secret(sandbox, name):
    return sandbox.kubectl("get", "secret", name, "-n", "awx")["data"]


def test_a_change_after_the_approval_is_refused(awx, described, sandbox):
    def approve_and_commit():
        described["slipway_slurm_conf"] = {"MaxJobCount": 5000}
        return True

    jobs = awx.workflow("Slurm create with approval", approve_and_commit)
    assert list(jobs["plan"].ok().artifacts) == ["slipway_plans"]
    assert "[plan-differs]" in jobs["apply"].output and "verify" not in jobs
    assert sandbox.kubectl("get", "namespace", "awx", "--ignore-not-found") is None


def test_the_approved_plan_creates_the_cluster_with_the_token_alone(awx, sandbox, site):
    assert passed(awx.workflow("Slurm create with approval")) == ["plan", "apply", "verify"]
    (release,) = json.loads(sandbox.run("helm", "list", "-n", "awx", "-o", "json").stdout)
    assert release["status"] == "deployed"
    assert site.slurm("sacct -anPX -S 2000-01-01 -s CD -E now -o UID") == "2001"


def test_the_readme_ends_with_a_job(sandbox):
    (command,) = re.findall(r"^    (kubectl exec .*?) +#", (CHECKOUT / "README.md").read_text(), re.MULTILINE)
    assert sandbox.run(*command.replace("research", "hpc").replace("-n slurm", "-n awx").split()).stdout == "cpu-0\n"


def test_the_drift_check_fails_until_the_upgrade_has_run(awx, described, sandbox, bucket):
    described["slipway_version"] = "1.2.1"
    drifted = awx.on_schedule("Slurm drift check")
    assert drifted.rc and "[drift]" in drifted.output, drifted.output
    assert passed(awx.workflow("Slurm upgrade with approval")) == ["plan", "apply", "verify"]
    assert "1.2.1" in sandbox.run("helm", "list", "-n", "awx").stdout
    assert len(list(bucket.glob("hpc/*-upgrade/key.age"))) == 1
    awx.on_schedule("Slurm drift check").ok()


def test_site_and_migrate_leave_a_cluster_alone_that_needs_nothing(awx):
    assert awx.workflow("Slurm site with approval")["apply"].ok().changed == 0
    assert awx.workflow("Slurm migrate with approval", slipway_confirm="hpc")["apply"].ok().changed == 0


def test_drain_and_resume_take_their_answers_as_text(awx, site):
    reason = "firmware {{ 6 * 7 }}"
    awx.launch(
        "Slurm drain", slipway_drain_groups="cpu, ", slipway_drain_reason=reason, slipway_drain_wait="false"
    ).ok()
    assert site.slurm("sinfo -h -o '%T %E'") == f"drained slipway: drain: {reason}"
    awx.launch("Slurm resume").ok()
    assert site.slurm("sinfo -h -o %T").startswith("idle")


def test_adopt_hands_its_files_over_as_an_artifact(awx):
    files = awx.launch("Slurm adopt", slipway_namespace="awx").ok().artifacts["slipway_files"]
    assert yaml.safe_load(files["slipway-out/host_vars/hpc.yml"])["slipway_version"] == "1.2.1"


def test_a_backup_to_the_jobs_own_disk_is_refused(awx, described, monkeypatch):
    monkeypatch.setitem(described, "slipway_backup", {"folder": "~/backups"})
    job = awx.launch("Slurm backup")
    assert job.rc and "[throw-away-disk] slipway_backup.folder" in job.output, job.output


def test_a_later_job_restores_the_scheduled_backup(awx, site, sandbox):
    key = secret(sandbox, "hpc-auth-jwt")
    job = site.slurm("sbatch --parsable --begin=now+1day --chdir=/tmp --wrap=true")
    awx.on_schedule("Slurm nightly backup").ok()
    site.slurm("sacctmgr -i add qos later")
    awx.launch("Slurm rotate", slipway_rotate=["jwt_key"]).ok()
    assert secret(sandbox, "hpc-auth-jwt") != key
    awx.launch("Slurm restore", slipway_confirm="hpc", slipway_restore_from="latest").ok()
    assert secret(sandbox, "hpc-auth-jwt") == key
    assert site.slurm("sacctmgr -nP show qos format=name") == "normal"
    assert site.slurm(f"squeue -h -j {job} -o %Q") == "0"
    awx.launch("Slurm release_jobs").ok()
    assert site.slurm(f"squeue -h -j {job} -o %Q") != "0"
    site.slurm(f"scancel {job}")


def test_a_rehearsal_needs_a_kept_folder(awx, described, monkeypatch):
    job = awx.launch("Slurm rehearsal")
    assert job.rc and "[throw-away-disk] slipway_output_dir" in job.output, job.output
    kept = awx.volume("kept")
    monkeypatch.setitem(described, "slipway_output_dir", str(kept))
    monkeypatch.setitem(awx.environment, "SLIPWAY_KEPT_FOLDERS", str(kept))
    awx.launch("Slurm rehearsal").ok()
    assert len(list(kept.glob("hpc/rehearsal/backups/hpc/*/manifest.json"))) == 1


def test_destroy_keeps_the_data(awx, sandbox):
    awx.launch("Slurm destroy", slipway_confirm="other, hpc").ok()
    assert sandbox.kubectl("get", "nodesets", "-n", "awx")["items"] == []
    assert sandbox.kubectl("get", "pvc", "hpc-mariadb-data", "-n", "awx")


def test_every_template_that_needs_a_cluster_has_succeeded(awx):
    succeeded = {job.template for job in awx.jobs if job.rc == 0}
    assert set(definitions()["templates"]) - succeeded == {"Slurm render", "Slurm migrate_values"}


def test_nothing_that_awx_stores_holds_a_secret(awx, sandbox):
    stored = "\n".join(job.output + job.events for job in awx.jobs)
    assert '"slipway_plans"' in stored and '"slipway_files"' in stored
    given = [sandbox.state.api.token, openldap.READER_PASSWORD, KEY, S3_LOGIN["secret_access_key"]]
    made = [
        text for name in ("hpc-auth-jwt", "hpc-auth-slurm", "hpc-mariadb") for text in secret(sandbox, name).values()
    ]
    forms = [*given, *made, *(base64.b64encode(each.encode()).decode() for each in given)]
    forms += [base64.b64decode(each).decode("latin-1") for each in made]
    assert [each for each in forms if each in stored] == []
