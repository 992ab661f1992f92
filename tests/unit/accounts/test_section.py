"""The accounts section, and the slurm.conf keys that follow from it."""

import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.task import Context
from ansible_collections.slipway.slurm.plugins.module_utils._cluster import last_applied
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import observe
from ansible_collections.slipway.slurm.plugins.module_utils._config.accounts.wanted import wanted_state
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.review import review_accounts
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.validation import provisioning
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live
from ansible_collections.slipway.slurm.plugins.modules import accounts
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.accounts import random_section
from tests.support.clusters import SLINKY, checked, desired, refusals

SCIM = {"scim": {"url": "https://127.0.0.1:1/v2", "token": "a-token"}}
PLATFORMS = {
    "slinky": {**SLINKY, "database": {"backend": "mariadb"}},
    "sunk7": {**SLINKY, "platform": "sunk", "version": "7.6.1"},
    "sunk8": {**SLINKY, "platform": "sunk", "version": "8.0.0"},
    "sunkcluster": {
        "platform": "sunkcluster",
        "version": "8.0.0",
        "nodes": [
            {"name": "control", "count": 2, "instance_type": "cd-gp-a192-genoa", "control_plane": True},
            {"name": "h100", "count": 4, "instance_type": "gd-8xh100ib-i128"},
        ],
    },
}
TEAM = {"accounts": [{"name": "team", "users": ["alice"]}]}


def described(section, platform="slinky", **more):
    return {**PLATFORMS[platform], "accounts": section, **more}


def conf(section, **own):
    return dict(checked(described(section, slurm_conf=own))[0].slurm_conf)


def reviewed(variables):
    """The findings before the first write to an empty Kubernetes."""
    tools = Context()
    tools.kube = None
    return {each.id: each for each in review_accounts(observe(tools, checked(variables)[0], Live()), None)}


HOSTILE = ["a'b", 'a"b', "a%b", "a#b", "a,b", "a\nexit", "a b", "é", "a*", "(a)", "a\\", "a|b", "a=b", "-a", "a[1-9]"]


@pytest.mark.parametrize("name", HOSTILE)
def test_a_name_that_sacctmgr_would_misread_is_refused(name):
    account = {"name": name, "users": [{"name": name, "partitions": [name]}], "coordinators": [name]}
    findings = checked(described({"qos": [{"name": name}], "accounts": [account]}))[1]
    assert [each.id for each in findings] == ["invalid-value"] * 5


@pytest.mark.parametrize("name", HOSTILE)
def test_such_a_name_in_the_directory_is_named_and_left_out(name):
    section = checked(described({"accounts": [{"name": "team", "groups": ["staff"]}]}))[0].accounts
    books, (finding,) = wanted_state(section, {"staff": [name, "host$"]})
    assert list(books.default_accounts) == ["host$"]
    assert finding.id == "slurm-name-unusable"
    assert name in finding.reason or repr(name) in finding.reason


@pytest.mark.parametrize("text", ['a" MaxJobs="1', "it's", "a\tb", "a\nb", "a\\", "a|b"])
def test_a_remark_cannot_leave_its_quotes(text):
    section = {"accounts": [{"name": "team", "description": text}]}
    assert refusals(described(section)) == [("invalid-value", "slipway_accounts.accounts[0].description")]


@pytest.mark.parametrize(
    ("limits", "spelt"),
    [
        ({"maxwalldurationperjob": "90"}, {"MaxWall": "01:30:00"}),
        ({"MaxWall": "0:30", "GrpWall": "1-12"}, {"MaxWall": "00:01:00", "GrpWall": "1-12:00:00"}),
        ({"MaxTRESPU": "mem=1.5G, CPU=4"}, {"MaxTRESPerUser": "cpu=4,mem=1536M"}),
        ({"MaxTRESPerJob": {"mem": "2Ti", "cpu": -1, "gres/gpu": 0}}, {"MaxTRES": "gres/gpu=0,mem=2097152M"}),
        ({"MinPrioThreshold": 0, "GrpJobs": "unlimited", "MaxWall": None}, {"MinPrioThresh": "0"}),
    ],
)
def test_each_limit_has_one_spelling(limits, spelt):
    description, findings = checked(described({"qos": [{"name": "q", "limits": limits}]}))
    assert (description.accounts.qos[0].limits, findings) == (spelt, [])


def account(**more):
    return {"qos": ["fast"], "accounts": [{"name": "team", **more}]}


@pytest.mark.parametrize(
    ("section", "id", "path"),
    [
        (account(limits={"MaxWall": 43200}), "ambiguous-value", "accounts[0].limits.MaxWall"),
        (account(limits={"MaxWall": "99999-0"}), "invalid-value", "accounts[0].limits.MaxWall"),
        (account(limits={"MaxJobsPerUser": 1}), "unknown-key", "accounts[0].limits.MaxJobsPerUser"),
        (account(limits={"GrpTRES": 8}), "invalid-value", "accounts[0].limits.GrpTRES"),
        (account(limits={"GrpTRES": {"gpu": 8}}), "invalid-value", "accounts[0].limits.GrpTRES"),
        (account(limits={"GrpTRES": {"mem": "lots"}}), "invalid-value", "accounts[0].limits.GrpTRES"),
        (account(limits={"MaxTRES": "cpu=1", "MaxTRESPerJob": "cpu=2"}), "duplicate", "accounts[0].limits"),
        (account(parent="nowhere"), "unknown-account", "accounts[0].parent"),
        (account(parent="team"), "conflicting-settings", "accounts"),
        (account(qos=["slow"]), "unknown-qos", "accounts[0].qos"),
        (account(qos=["fast"], users=[{"name": "a", "default_qos": "normal"}]), "default-qos-not-allowed", "accounts"),
        (account(users=["Alice", "alice"]), "duplicate", "accounts[0].users"),
        (account(coordinators=["bob"]), "user-without-account", "accounts[0].coordinators"),
        ({"accounts": ["Team", "team"]}, "duplicate", "accounts[1].name"),
        (
            {**TEAM, "users": [{"name": "alice", "default_account": "x"}]},
            "user-without-account",
            "users[0].default_account",
        ),
        ({"users": [{"name": "root", "admin_level": "none"}]}, "conflicting-settings", "users[0].admin_level"),
        ({"qos": [{"name": "a", "preempt": "b"}, {"name": "b", "preempt": "a"}]}, "conflicting-settings", "qos"),
        ({"prune": True}, "missing-setting", "accounts"),
    ],
)
def test_mistakes(section, id, path):
    assert refusals(described(section)) == [(id, f"slipway_accounts.{path}")]


@settings(max_examples=20)
@given(st.randoms(use_true_random=True))
def test_a_section_reads_back_as_it_was_dumped(random):
    description, _ = checked(described(random_section(random)))
    assert refusals(DESCRIPTION.dump(description)) == []
    assert checked(DESCRIPTION.dump(description))[0] == description


@pytest.mark.parametrize("section", [None, {}, {"enforce": True}])
def test_an_empty_section_sets_nothing_and_asks_nothing(section, tmp_path):
    assert conf(section) == {}
    variables = described(section, kubernetes={"kubeconfig": str(tmp_path / "absent")})
    assert execute(accounts.TASK, {"description": variables}) == {"changed": False, "changes": [], "findings": []}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_platform_enforces_the_limits(platform):
    files = yaml.safe_dump(dict(desired(described(TEAM, platform)).files))
    assert "AccountingStorageEnforce: associations,limits,qos,safe" in files


def test_only_what_the_section_uses_is_switched_on():
    assert conf({**TEAM, "enforce": False}) == {}
    qos = {"name": "q", "priority": 5, "preempt": ["normal"], "limits": {"GrpTRES": {"gres/gpu:h100": 8, "cpu": 1}}}
    assert conf({"qos": [qos], "accounts": [{"name": "a", "fairshare": 2}], "enforce": False}) == {
        "AccountingStorageTRES": "gres/gpu,gres/gpu:h100",
        "PreemptMode": "REQUEUE",
        "PreemptType": "preempt/qos",
        "PriorityType": "priority/multifactor",
        "PriorityWeightAge": "1000",
        "PriorityWeightFairshare": "10000",
        "PriorityWeightQOS": "10000",
    }


@pytest.mark.parametrize("own", [{"PreemptMode": "OFF"}, {"preempttype": "preempt/none"}])
def test_the_users_own_keys_win(own):
    own = {**own, "accountingstorageenforce": ""}
    assert conf({"qos": [{"name": "q", "preempt": ["normal"]}]}, **own) == own


def test_the_record_keeps_the_keys_and_not_the_accounts():
    (text,) = last_applied.spec(checked(described(TEAM))[0]).data.values()
    assert (b"AccountingStorageEnforce" in text, b"alice" in text) == (True, False)


def test_accounts_need_a_database():
    assert list(reviewed({**SLINKY, "accounts": TEAM})) == ["accounts-need-database"]


def test_a_partition_cannot_name_a_qos_before_it_exists():
    variables = described({"qos": ["cap"]}, partitions=[{"name": "p", "conf": {"QoS": "Cap"}}])
    assert list(reviewed(variables)) == ["partition-qos-missing"]


@pytest.mark.parametrize("platform", ["sunk7", "sunk8"])
def test_sunks_provisioning_is_not_fought(platform):
    finding = reviewed(described(TEAM, platform, identity=SCIM))["sunk-provisions-users"]
    assert "slipway_identity.provision_users: false" in finding.fix
    assert not finding.allow_keys
    assert reviewed(described(TEAM, platform, identity={**SCIM, "provision_users": False})) == {}


def test_where_provisioning_has_no_switch_the_user_can_say_that_it_is_off():
    variables = described(TEAM, "sunkcluster", identity={"scim": {"token": "a-token"}})
    assert reviewed(variables)["sunk-provisions-users"].allow_keys == ("sunk-provisions-users",)


@pytest.mark.parametrize(
    ("group", "prune", "fights"), [("staff", False, False), ("staff", True, True), ("others", False, True)]
)
def test_more_accounts_for_sunks_own_users_are_no_fight(group, prune, fights):
    section = checked(described({"accounts": [{"name": "a", "groups": [group]}], "prune": prune}))[0].accounts
    assert bool(list(provisioning(section, ["staff"], switch=True))) == fights


def test_the_guides_examples_are_valid():
    guide = (Path(__file__).parents[3] / "docs" / "accounts.md").read_text()
    examples = [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", guide, re.DOTALL)]
    assert [checked(described(each["slipway_accounts"]))[1] for each in examples] == [[]] * len(examples) != []
