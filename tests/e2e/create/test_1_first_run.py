"""From an empty Kubernetes to finished jobs."""

import base64
import gzip
import json

from tests.support.clusters import blocker_ids


def test_check_mode_on_an_empty_kubernetes_shows_everything_and_persists_nothing(fleet):
    assert fleet.rehearsal.rc == 0, fleet.rehearsal.output[-4000:]
    assert {host: counts["changed"] for host, counts in fleet.rehearsal.recap.items()} == {"alpha": 1, "beta": 1}
    assert "+++ after: NodeSet alpha/alpha-worker-gpu" in fleet.rehearsal.output
    assert fleet.rehearsal_writes == []


def test_a_two_node_job_completes_and_its_output_and_prolog_show_on_the_login_pod(fleet):
    job = fleet.submit("--nodes=2", "--wrap=srun hostname")
    fleet.await_state(job, "COMPLETED")
    assert sorted(fleet.login("cat", f"/home/slurm-{job}.out").split()) == ["cpu-0", "cpu-1"]
    assert f"prolog-{job}" in fleet.login("ls", "/home").split()


def test_one_count_gives_slurm_the_gpus(fleet):
    job = fleet.submit("--partition=accel", "--gres=gpu:h100:2", "--constraint=fast", "--wrap=true")
    fleet.await_state(job, "COMPLETED")
    assert "gres/gpu=2" in fleet.login("sacct", "-nPX", f"--jobs={job}", "--format=AllocTRES")


def test_the_clusters_side_by_side_are_independent(fleet):
    assert fleet.slurm("alpha", "sinfo", "-h", "-o", "%P %l %D").split("\n")[:2] == [
        "accel infinite 1",
        "batch* 1-00:00:00 2",
    ]
    assert fleet.slurm("beta", "sinfo", "-h", "-o", "%P %N").split() == ["all*", "cpu-0"]
    assert fleet.slurm("beta", "srun", "--chdir=/tmp", "hostname").strip() == "cpu-0"


def test_a_second_run_changes_and_persists_nothing_on_either_route(fleet, alpha, beta):
    mark = fleet.sandbox.audit.mark()
    again = fleet.create(alpha=alpha, beta={**beta, "ship_modules": True})
    assert (again.rc, again.changed) == (0, 0), again.output
    assert fleet.sandbox.audit.writes(mark) == []


def test_check_mode_on_a_running_cluster_says_the_cost_and_persists_nothing(fleet, alpha):
    alpha["nodes"][0]["memory"] = "2Gi"
    alpha["slurm_conf"] = {"MaxJobCount": 2000000}
    mark = fleet.sandbox.audit.mark()
    play = fleet.create("--check", "--diff", "-v", alpha=alpha)
    assert (play.rc, play.changed) == (0, 1), play.output
    assert "+    MaxJobCount=2000000" in play.output
    assert "rolls 2 nodes" in play.output
    assert "restarts slurmctld" in play.output
    assert fleet.sandbox.audit.writes(mark) == []


def spellings(markers):
    plain = [form for marker in markers for form in (marker, json.dumps(marker)[1:-1], marker.replace("'", "''"))]
    return [*plain, *(base64.b64encode(marker.encode()).decode() for marker in markers)]


def leaks(markers, text):
    return [form for form in spellings(markers) if form in text]


def test_no_password_shows_in_output_records_annotations_or_files(fleet, markers):
    assert leaks(markers, fleet.rehearsal.output + fleet.first.output) == []
    secrets = fleet.sandbox.kubectl("get", "secrets", "--all-namespaces")["items"]
    records = [each for each in secrets if each["type"] == "helm.sh/release.v1"]
    assert len(records) == 4
    stored = [gzip.decompress(base64.b64decode(base64.b64decode(each["data"]["release"]))).decode() for each in records]
    stored += [base64.b64decode(each["data"].get("record.json", "")).decode() for each in secrets]
    stored += [json.dumps(each["metadata"]) for each in secrets]
    kinds = "all,configmaps,controllers,accountings,nodesets,loginsets,events"
    stored.append(json.dumps(fleet.sandbox.kubectl("get", kinds, "--all-namespaces")))
    assert leaks(markers, "\n".join(stored)) == []
    assert [path for path in fleet.temporary.rglob("*") if path.is_file()] == []
    # The search can find them: they are where they belong.
    assert len(leaks(markers, json.dumps([each["data"] for each in secrets]))) == 2


def test_no_password_shows_when_the_api_server_rejects_it_and_echoes_it(fleet, beta, markers):
    """The policy's message quotes the Secret's whole content, as a careless admission webhook would."""
    rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["secrets"]}]
    validation = {
        "expression": "!('password' in object.data)",
        "messageExpression": "'refused ' + string(object.data['password'])",
    }
    policy = {"matchConstraints": {"resourceRules": rules}, "validations": [validation]}
    scope = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "gamma"}}}
    binding = {"policyName": "echo", "validationActions": ["Deny"], "matchResources": scope}
    api, named = "admissionregistration.k8s.io/v1", {"metadata": {"name": "echo"}}
    fleet.sandbox.apply(
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicy", **named, "spec": policy},
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicyBinding", **named, "spec": binding},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "gamma"}},
    )
    probe = (
        "kubectl",
        "-n",
        "gamma",
        "create",
        "secret",
        "generic",
        "x",
        "--from-literal=password=x",
        "--dry-run=server",
    )
    fleet.sandbox.wait_for(
        "the policy to echo", lambda: "refused eA==" in fleet.sandbox.run(*probe, check=False).stderr
    )
    gamma = {**beta, "namespace": "gamma", "database": {"backend": "mariadb", "password": markers[0]}}
    play = fleet.create("--diff", "-vvv", near=gamma, shipped={**gamma, "ship_modules": True})
    assert (play.failed, blocker_ids(play)) == (2, {"api-rejected"}), play.output[-4000:]
    assert leaks(markers, play.output) == []
