"""A credential in a setting that is deployed is refused, and one that a cluster already has is never shown."""

import json

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.task import File, Outcome, Task
from ansible_collections.slipway.slurm.plugins.module_utils._cluster import last_applied
from ansible_collections.slipway.slurm.plugins.module_utils._core.credential_text import (
    masked_text,
    without_credentials,
)
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers, warning
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Plan
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.comparison import change_between
from hypothesis import given
from hypothesis import strategies as st

from tests.support.clusters import SLINKY, checked, desired, refusals
from tests.support.modules import ids, obj, ok, run_module
from tests.support.sunk import EIGHT, SEVEN, sunk
from tests.support.sunkcluster import SMALL

SECRET = "Vx7-marker"
LOGIN_URL = f"https://elastic:{SECRET}@search.example.org/slurm/_doc"
SCRIPT = f"#!/bin/sh\ncurl https://bot:{SECRET}@example.org/hook\n"
CLUSTERS = {"slinky": SLINKY, "sunk 7": sunk(SEVEN), "sunk 8": sunk(EIGHT), "sunkcluster": SMALL}


def rendered(variables):
    return run_module("render", {"description": variables, "inventory_name": "hpc"})


def assert_refused(variables):
    result = rendered(variables)
    assert "secret-in-values" in ids(result)
    assert SECRET not in json.dumps(result)
    assert "_files_to_write" not in result


@pytest.mark.parametrize("cluster", CLUSTERS.values(), ids=CLUSTERS)
@pytest.mark.parametrize(
    "conf",
    [
        {"JobCompPass": SECRET},
        {"jobcomppass": f"${SECRET}"},
        {"AccountingStoragePass": SECRET},
        {"JobCompPass": "{{" + SECRET},
        {"JobCompLoc": LOGIN_URL},
        {"JobCompLoc": f"https://elastic:a/b@{SECRET}@search.example.org"},
        {"JobCompLoc": f"https://search.example.org/_doc?pretty=1&api_key={SECRET}"},
        {"JobCompHost": f"slurm:{SECRET}@db.example.org"},
        {"JobCompUser": f"slurm JobCompPass={SECRET}"},
    ],
    ids=str,
)
def test_in_slurm_conf(cluster, conf):
    assert_refused({**cluster, "slurm_conf": conf})


@pytest.mark.parametrize(
    ("cluster", "change"),
    [
        (SLINKY, {"database": {"backend": "mariadb", "conf": {"StoragePass": SECRET}}}),
        (SLINKY, {"nodes": [{"name": "cpu", "count": 1, "conf": {"Reason": LOGIN_URL}}]}),
        (SLINKY, {"overrides": {"accounting": {"extraConfMap": {"StoragePass": SECRET}}}}),
        (SLINKY, {"scripts": {"prolog": {"10-tell.sh": SCRIPT}}}),
        (SLINKY, {"overrides": {"controller": {"extraConfMap": {"JobCompPass": SECRET}}}}),
        (SLINKY, {"overrides": {"configFiles": {"more.conf": f'# Ours\nJobCompPass = "a {SECRET}"\n'}}}),
        (SLINKY, {"overrides": {"configFiles": {"acct_gather.conf": f"ProfileInfluxDBPass={SECRET}\n"}}}),
        (SLINKY, {"overrides": {"configFiles": {"rdkafka.conf": f"sasl.password={SECRET}\n"}}}),
        (SLINKY, {"overrides": {"controller": {"slurmctld": {"env": [{"name": "API_TOKEN", "value": SECRET}]}}}}),
        (SLINKY, {"overrides": {"extraObjects": [{"kind": "Secret", "stringData": {"any": SECRET}}]}}),
        (SLINKY, {"operator": {"overrides": {"operator": {"env": [{"name": "HTTPS_PROXY", "value": LOGIN_URL}]}}}}),
        (SLINKY, {"keys": {"jwt": f"{SECRET}-key"}, "slurm_conf": {"MailDomain": f"{SECRET}-key"}}),
        (sunk(), {"monitoring": {"job_dashboard": f"https://grafana.example.org/d/jobs?auth_token={SECRET}"}}),
        (sunk(), {"overrides": {"slurmConfig": {"JobCompLoc": LOGIN_URL}}}),
        (SMALL, {"overrides": {"slurmConfig": {"JobCompPass": SECRET}}}),
    ],
)
def test_anywhere_else(cluster, change):
    assert_refused({**cluster, **change})


@pytest.mark.parametrize(
    "text",
    [
        'curl "https://bot:$TOKEN@example.org" "https://bot:${TOKEN}@example.org" "https://example.org?token=$(cat f)"',
        "enroot import docker://ubuntu:24.04@sha256:0123 docker://me@nvcr.io#nvidia/pytorch",
        "curl https://example.org:8443/users/@me; git clone ssh://git@example.org:22/a",
        "true;pwd=`pwd` &&sig=TERM",
        "JobCompPassScript=/etc/slurm/pass.sh StoragePassScript=/bin/a",
        'answer=$(curl "https://example.org?token=$TOKEN"); curl "https://example.org?token=$1";',
        'curl "https://example.org?token=`cat /run/token`" "https://bot:$A$B@example.org"',
        'get(f"https://example.org?token={token}"); get("https://example.org?token=" + token)',
        "printf 'https://bot:%s@example.org' \"$A\"  # As in https://user:<password>@example.org",
        'MAIL_ADDR=${MAIL_ADDR:-ops@example.org} HOST="${1:-root@head}" addr=mailto:ops@example.org',
        'INFLUXDB_URL="https://slurm:$PASSWORD@example.org"',
        'curl "http://$HOST:$PORT/to/$USER@example.org" http://example.org:8086?to=a@b http://[::1]:8080/a@b',
        """echo '{"url":"http://example.org:3000","to":"a@b"}' '{"url":"http://example.org","to":"a@b"}'""",
        "git clone https://example-research-labs@example.org/a https://ExampleResearchLabs@example.org/a",
        """grep -q '^StoragePass=' a || sed -i "s/^StoragePass=.*/StoragePass=$A/" a; echo "JobCompPass=$A">>a""",
        "cat > a <<END\nStoragePass=$PASSWORD\nEND",
        'curl -H "Authorization: Bearer $TOKEN" "https://example.org?page_token=2"; hf_transfer; sleep 1 &pwd=a',
    ],
)
def test_what_only_resembles_one_passes_and_is_shown(text):
    script = f"#!/bin/sh\n{text}\n"
    assert refusals({**SLINKY, "scripts": {"prolog": {"10-a.sh": script}}}) == []
    assert masked_text(script) == script


@pytest.mark.parametrize(
    ("line", "credential"),
    [
        ("export HF_TOKEN={}", "hf_" + "Vx" * 17),
        ("echo {} | docker login", "nvapi-" + "Vx7_" * 16),
        ('curl -H "Authorization: Bearer {}" example.org', "Vx7" * 8),
        ("curl https://hooks.slack.com/services/T0/B0/{}", "Vx7" * 8),
        ("git clone https://{}@example.org/a", "Vx7" * 8),
        ("curl http://example.org:8086/write?db=a&u=slurm&p={}", SECRET),
        ("curl https://example.org?api-key={}&a=b", SECRET),
        ("curl https://example.org?a=b&X-Amz-Signature={}", SECRET),
        ("curl ldaps://cn=reader,dc=example:{}@example.org", SECRET),
        ("curl https://$USER:{}@example.org", f"${SECRET}"),
    ],
)
def test_the_usual_tokens_of_a_script_are_refused_and_masked(line, credential):
    script = f"#!/bin/sh\n{line}\n"
    found = refusals({**SLINKY, "scripts": {"epilog": {"10-a.sh": script.format(credential)}}})
    assert [id for id, _ in found] == ["secret-in-values"]
    assert masked_text(script.format(credential)) == script.format("********")


@pytest.mark.parametrize("key", ["AccountingStoragePass", "ProfileInfluxDBPass", "EnergyIPMIPassword", "  StoragePass"])
def test_in_slurms_files_a_password_may_look_like_a_variable(key):
    assert masked_text(f"A=b\n{key}=$ecret\n") == f"A=b\n{key}=********\n"


def test_the_socket_of_a_second_munge_is_no_password():
    assert refusals({**sunk(SEVEN), "slurm_conf": {"AccountingStoragePass": "/run/munge/global.socket"}}) == []


def slurmctld(**container):
    return {"controller": {"slurmctld": container}}


@pytest.mark.parametrize(
    "overrides",
    [
        slurmctld(env=[{"name": "HF_HUB_DISABLE_IMPLICIT_TOKEN", "value": "1"}]),
        slurmctld(env=[{"name": "DB_PASSWORD", "value": "vault:secret/data/db#password"}]),
        slurmctld(args=["--token", "--token=$(TOKEN)", "--password=/run/password"]),
        {"controller": {"metadata": {"annotations": {"vault.hashicorp.com/agent-inject-secret-password": "kv/db"}}}},
        {"extraObjects": [{"kind": "ExternalSecret", "spec": {"template": {"data": {"password": "{{ .password }}"}}}}]},
        {"extraObjects": [{"kind": "SealedSecret", "spec": {"encryptedData": {"password": "AgBy3i4OJSWK"}}}]},
    ],
)
def test_switches_and_references_to_a_credential_pass(overrides):
    assert refusals({**SLINKY, "overrides": overrides}) == []


@pytest.mark.parametrize(
    "container", [{"args": [f"--token={SECRET}"]}, {"env": [{"name": "OIDC_CLIENT_SECRET", "value": SECRET}]}]
)
def test_in_a_container(container):
    assert_refused({**SLINKY, "overrides": slurmctld(**container)})


def test_an_adopted_cluster_may_keep_by_name_what_only_looks_like_one():
    env = {"controller": {"slurmctld": {"env": [{"name": "API_TOKEN", "value": SECRET}]}}}
    consent = ["secret-in-values:slipway_overrides.controller.slurmctld.env[0].value"]
    for adopted, count in (({"version": "1.2.1"}, 0), ({}, 1)):
        assert (
            len(blockers(apply_allow_list(checked({**SLINKY, "adopted": adopted, "overrides": env})[1], consent)))
            == count
        )


def test_a_running_credential_is_masked_though_no_setting_holds_it():
    """On the old side of a diff, in a daemon's log, in a result and in a report."""
    conf = f"JobCompLoc={LOGIN_URL}\nJobCompPass={SECRET}\nMaxJobCount=5\n"
    spec = {"extraConf": conf, "slurmConfig": {"JobCompPass": SECRET}, "env": [{"name": "HF_TOKEN", "value": SECRET}]}
    spec["values"] = f"slurmConfig:\n  JobCompPass: {SECRET}\n"
    before, after = obj("Controller", "hpc", spec=spec), obj("Controller", "hpc", spec={})
    plan = Plan((change_between(Ref.of(before), before, after),), (warning("any", "a", f"Its log has {conf}", "b"),))
    outcome = Outcome(plan, {"running": spec["slurmConfig"]}, [File("report.json", json.dumps({"log": conf, "n": 1}))])
    result = execute(Task({}, lambda params, context: outcome), {}, diff=True)
    assert SECRET not in json.dumps(result)
    shown = result["diff"][0]["before"]
    assert "https://elastic:********@search.example.org/slurm/_doc" in shown
    assert "MaxJobCount=5" in shown
    assert json.loads(result["_files_to_write"][0]["content"])["n"] == 1


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), max_size=12))
def test_a_password_with_any_punctuation_is_masked_whole_and_json_stays_json(middle):
    for form in ("JobCompPass={}", "JobCompLoc=https://user:{}@example.org/a"):
        text = form.format(f"Zq{middle}Zq")
        assert masked_text(text) == form.format("********")
        assert len(json.loads(masked_text(json.dumps([text, 1]), escaped=True))) == 2


def test_a_recorded_description_loses_them_on_its_way_to_a_rehearsal():
    old = {"slurm_conf": {"JobCompPass": SECRET, "JobCompLoc": LOGIN_URL, "MinJobAge": "9"}, "nodes": [{"count": 1}]}
    assert without_credentials(old) == {"slurm_conf": {"MinJobAge": "9"}, "nodes": [{"count": 1}]}


@pytest.mark.parametrize("cluster", [SLINKY, sunk(EIGHT)], ids=["slinky", "sunk"])
def test_the_job_completion_password_goes_into_a_secret_alone(cluster):
    variables = {**cluster, "control_plane": {"job_comp_password": SECRET}}
    wanted = desired(variables)
    holding = [spec.name for stage in wanted.stages for spec in stage.secrets if SECRET.encode() in spec.data.values()]
    assert holding == ["hpc-job-comp"]
    assert SECRET not in str([wanted.files, [stage.objects for stage in wanted.stages]])
    assert SECRET.encode() not in last_applied.spec(checked(variables)[0]).data["record.json"]
    assert "JobCompPassScript" in str(ok(rendered(variables)))
    theirs = desired({**cluster, "control_plane": {"job_comp_password_secret": {"name": "mine", "key": "pw"}}})
    assert "{'name': 'mine', 'items': [{'key': 'pw', 'path': 'password'}]}" in str(theirs.files)


@pytest.mark.parametrize("cluster", [sunk(SEVEN), SMALL], ids=["sunk 7", "sunkcluster"])
def test_a_platform_with_no_safe_way_refuses_it(cluster):
    found = refusals({**cluster, "control_plane": {"job_comp_password": SECRET}})
    assert [id for id, _ in found] == ["unsupported-setting"]
