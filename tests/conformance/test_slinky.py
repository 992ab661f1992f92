"""`create` against the original. The operator needs Slurm 25.11, so its pods get images that cannot be pulled."""

import json
import os
import ssl

from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.pod_trouble import is_current

from tests.support.clusters import PUBLIC_KEY, blocker_ids, copy_of, desired, inventory

# Preflight loads the CA, so it must be a real one. Any will do.
CERTIFICATE = ssl.DER_cert_to_PEM_cert(ssl.create_default_context().get_ca_certs(binary_form=True)[0])
DESCRIPTION = {
    "platform": "slinky",
    "namespace": "hpc",
    "allow": ["node-capacity", "cgroup-v1"],
    "nodes": [
        {"name": "cpu", "count": 1, "ssh": True, "conf": {"Weight": 2000000}},
        {
            "name": "gpu",
            "count": 1,
            "gpus": 2,
            "gpu_type": "h100",
            "features": ["fast"],
            "tolerations": [{"operator": "Exists"}],
        },
        {"name": "none", "count": 0},
    ],
    "partitions": [{"name": "batch", "nodes": ["cpu", "none"], "conf": {"Hidden": False}}, "everything"],
    "storage": {"home": {"size": "1Gi"}},
    "slurm_conf": {"MaxJobCount": 2000000, "OverTimeLimit": 0},
    "cgroup_conf": {"ConstrainDevices": True},
    "scripts": {"prolog": {"10-a.sh": "#!/bin/sh\necho {{ .Values }}\n"}},
    "identity": {"sudo_groups": ["users"], "ca": CERTIFICATE, "ldap": {"uri": "ldaps://127.0.0.1:1", "base": "dc=a"}},
    "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}, "conf": {"PurgeJobAfter": "12month"}},
    "login": {"groups": ["users", {"name": "ml", "group_pods": True}], "root_keys": [PUBLIC_KEY]},
}


def test_create(sandbox, tag, helm, charts, programs, operator_settings, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "helm").symlink_to(helm)
    env = {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{sandbox.state.environment()['PATH']}"}
    described = {**copy_of(DESCRIPTION), **operator_settings, "version": tag, "charts": {"repository": str(charts)}}
    described["images"] = {**described["images"], "registry": "sandbox.local/absent"}
    # With no operator no workload ever comes, so the wait runs out.
    stop, described["timeout"] = ("image-unavailable", 300) if programs else ("wait-timeout", 45)

    def create(*words):
        hosts = json.loads(json.dumps(inventory(hpc=described)).replace("{{ .Values }}", "{{ '{{ .Values }}' }}"))
        return sandbox.playbook("slipway.slurm.create", hosts, *words, env=env)

    def settled():
        mark = sandbox.audit.mark()
        play = create("--check", "--diff")
        assert (play.rc, play.changed, sandbox.audit.writes(mark)) == (0, 0, []), play.output

    play = create()
    assert blocker_ids(play) == {stop}, play.output
    settled()
    objects = sandbox.kubectl("get", "-n", "hpc", "controllers,nodesets,loginsets,accountings,restapis")["items"]
    assert sorted(each["metadata"]["name"] for each in objects) == [
        *["hpc"] * 3,
        *(f"hpc-{name}" for name in ("login-ml", "login-slinky", "worker-cpu", "worker-gpu", "worker-none")),
    ]
    assert (
        "{{ .Values }}" in sandbox.kubectl("get", "-n", "hpc", "configmap/hpc-prolog-scripts")["data"]["prolog-10-a.sh"]
    )
    if programs:
        check_daemons(sandbox, desired({**described, "name": "hpc"}))

    sandbox.run("kubectl", "scale", "-n", "hpc", "nodeset/hpc-worker-cpu", "--replicas=0")
    described["login"]["root_keys"] = []
    described["operator"] = {**described.get("operator", {}), "resources": {"cpu": "10m"}}
    described["timeout"] = 300 if programs else 5
    described["allow"] = [*described["allow"], "operator-mid-roll"]  # The NodeSet's pod may not have gone yet.
    play = create()
    assert blocker_ids(play) == {stop}, play.output
    assert sandbox.kubectl("get", "-n", "hpc", "nodeset/hpc-worker-cpu")["spec"]["replicas"] == 1
    settled()
    if programs:
        wanted = desired({**described, "name": "hpc"})
        check_daemons(sandbox, wanted)
        check_workers(sandbox, wanted)


def await_all_but_readiness(sandbox, targets):
    for target in targets:

        def only_readiness_lacks(target=target):
            found = sandbox.kubectl("get", "-n", "hpc", f"{target.kind}/{target.name}", "--ignore-not-found")
            lacks = target.test(found) if found else "absent"
            return lacks is None or "ready" in lacks or "available" in lacks

        sandbox.wait_for(f"{target} to carry the description", only_readiness_lacks)


def check_daemons(sandbox, wanted):
    """The real operator builds what the waits, the guards and Slurm's commands look for."""
    await_all_but_readiness(sandbox, [each for each in wanted.stages[-1].waits if each.kind != "NodeSet"])
    for door in wanted.exec_targets.values():
        pod = sandbox.kubectl("get", "pods", "-n", "hpc", "-l", door.pods)["items"][0]
        assert door.container in [each["name"] for each in pod["spec"]["containers"]]
    claims = sandbox.kubectl("get", "-n", "hpc", "pvc")["items"]
    assert {each["metadata"]["name"] for each in claims} == {need.name for need in wanted.needs.claims}
    lines = sandbox.kubectl("get", "-n", "hpc", "configmap/hpc-config")["data"]["slurm.conf"].splitlines()
    assert {"ClusterName=hpc", "MaxJobCount=2000000", "OverTimeLimit=0", "ReturnToService=2"} <= set(lines)
    assert "PartitionName=batch Nodes=cpu,none Default=YES Hidden=NO MaxTime=UNLIMITED" in lines
    assert "enable_configless" in [line for line in lines if line.startswith("SlurmctldParameters=")][-1]


def check_workers(sandbox, wanted):
    """The operator makes no worker while slurmrestd is silent, but does when there is none to ask."""
    sandbox.run("kubectl", "delete", "-n", "hpc", "restapi/hpc")
    sandbox.run("kubectl", "delete", "pods", "-n", "slinky", "-l", "app.kubernetes.io/name=slurm-operator")
    await_all_but_readiness(sandbox, [each for each in wanted.stages[-1].waits if each.kind == "NodeSet"])
    arguments = {
        pod["metadata"]["labels"][group.node_label]: pod["spec"]["containers"][0]["args"]
        for group in wanted.workers
        for pod in sandbox.kubectl("get", "pods", "-n", "hpc", "-l", group.pods)["items"]
    }
    assert {name: words[-1] for name, words in arguments.items()} == {
        "cpu-0": "'Features=cpu Weight=2000000'",
        "gpu-0": "'Features=gpu,fast Gres=gpu:h100:2'",
    }
    node_set, pod = (
        sandbox.kubectl("get", "-n", "hpc", each) for each in ("nodeset/hpc-worker-cpu", "pod/hpc-worker-cpu-0")
    )
    later = {**node_set, "status": {**node_set["status"], "nodeSetHash": "later"}}
    assert (is_current(pod, node_set, []), is_current(pod, later, [])) == (True, False)
