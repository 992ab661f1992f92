"""Accounts against real Slurm. The tests share one cluster, and build on each other in order."""

import random
import re

import pytest

from tests.support.accounts import modules_in, random_section
from tests.support.clusters import SANDBOX_SLINKY, blocker_ids, inventory
from tests.support.directory import Directories

NAME = "books"
# Users that every pod of the image knows.
INSIDER, OUTSIDER = "games", "man"
ACCOUNTS = {
    "qos": [
        {"name": "held", "priority": 10, "limits": {"MaxJobsPerUser": 1, "MaxTRESPerUser": {"gres/gpu:h100": 2}}},
        {"name": "strict", "flags": ["DenyOnLimit"], "limits": {"MaxTRES": {"cpu": 1}, "MaxWall": "30"}},
    ],
    "accounts": [
        {"name": "science", "fairshare": 80, "qos": ["held", "strict"], "default_qos": "held", "groups": ["biology"]},
        {
            "name": "physics",
            "parent": "science",
            "description": "100% of $HOME, #1; é",
            "limits": {"GrpTRES": {"cpu": 4}},
            "coordinators": ["alice"],
            "users": [INSIDER],
            "groups": [{"name": "physics", "limits": {"MaxSubmitJobs": 9}}],
        },
    ],
    "users": [{"name": "alice", "admin_level": "operator"}],
}


class Cluster:
    def __init__(self, sandbox, run):
        self.sandbox, self.run = sandbox, run
        self.description = {
            **SANDBOX_SLINKY,
            "name": NAME,
            "namespace": NAME,
            "nodes": [{"name": "cpu", "count": 1, "cpu": 4, "memory": "1Gi"}],
            "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
            "identity": Directories(sandbox).ldap(),
            "login": {"enabled": False},
            "slurm_conf": {"DefMemPerCPU": 100},
        }

    def described(self, section):
        return {**self.description, "accounts": section}

    def create(self, section, *words):
        return self.sandbox.playbook("slipway.slurm.create", inventory(**{NAME: self.described(section)}), *words)

    def apply(self, section, **options):
        result = self.run("accounts", self.described(section), **options)
        assert not result.get("failed"), result["msg"]
        return result

    def slurm(self, *words, stdin=""):
        return self.sandbox.in_pod(NAME, f"{NAME}-controller-0", *words, container="slurmctld", stdin=stdin)

    def show(self, *words):
        return set(self.slurm("sacctmgr", "--noheader", "--parsable2", "show", *words).splitlines())

    def submit(self, user, *options):
        become = ("setpriv", f"--reuid={user}", "--regid=users", "--clear-groups")
        sbatch = ("sbatch", "--parsable", "--chdir=/tmp", "--output=/dev/null", "--wrap=sleep 600", *options)
        pod = ("kubectl", "exec", "-n", NAME, f"{NAME}-worker-cpu-0", "-c", "slurmd", "--")
        return self.sandbox.run(*pod, *become, *sbatch, check=False)

    def await_queue(self, *lines):
        def reached():
            return sorted(self.slurm("squeue", "--noheader", "--format=%u %a %q %T %r").splitlines()) == sorted(lines)

        self.sandbox.wait_for(f"the queue to be {lines}", reached)

    def cached_parents(self):
        """slurmctld's own copy of the tree, as `ID|ParentID`."""
        text = self.slurm("scontrol", "show", "assoc_mgr", "flags=assoc")
        found = re.findall(r"UserName= .*? ID=(\d+).*?ParentAccount=\S*?(?:\((\d+)\))?\s", text, re.DOTALL)
        return {f"{id}|{parent}" for id, parent in found if parent}

    def stored_parents(self):
        rows = self.show("associations", "format=User,ID,ParentID")
        return {row[1:] for row in rows if row.startswith("|") and not row.endswith(("|0", "|"))}

    def await_cache(self):
        stored = self.stored_parents()
        self.sandbox.wait_for(f"slurmctld to have the tree {stored}", lambda: self.cached_parents() == stored)

    def cancel(self, user):
        self.slurm("scancel", f"--user={user}")
        self.await_queue()
        # slurmdbd refuses to delete an association until it has heard that its jobs ended.
        open_jobs = ("sacct", "--allusers", "-nPX", "--format=State")
        self.sandbox.wait_for(
            "the ends to be recorded", lambda: not {"RUNNING", "PENDING"} & set(self.slurm(*open_jobs).split())
        )


def changed(result):
    return {(each["action"], each["name"]) for each in result["changes"]}


def reasons(result):
    return {each["id"]: each["reason"] for each in result["findings"]}


@pytest.fixture(scope="module")
def empty(sandbox):
    with modules_in(sandbox) as run:
        yield Cluster(sandbox, run)
    sandbox.remove_namespace(NAME)


@pytest.fixture(scope="module")
def cluster(empty):
    built = empty.run("cluster", empty.description)
    assert not built.get("failed"), built["msg"]
    return empty


def test_check_mode_shows_the_accounts_of_a_cluster_that_does_not_exist(empty):
    mark = empty.sandbox.audit.mark()
    play = empty.create(ACCOUNTS, "--check", "--diff")
    assert (play.rc, play.changed) == (0, 2), play.output
    assert "AccountingStorageEnforce=associations,limits,qos,safe" in play.output
    assert f"+++ after: SlurmAssociation {NAME}/physics/carol" in play.output
    assert [each for each in empty.sandbox.audit.writes(mark) if each.namespace == NAME] == []
    assert "accounts-need-cluster" in reasons(empty.run("accounts", empty.described(ACCOUNTS)))


def test_enforcement_is_refused_while_it_would_shut_somebody_out(cluster):
    assert cluster.submit(OUTSIDER, "--hold").returncode == 0
    play = cluster.create(ACCOUNTS)
    assert blocker_ids(play) == {"enforcement-strands-jobs", "users-without-account"}, play.output
    assert f"those that wait: {OUTSIDER}." in play.output
    assert "refuses their jobs: dave." in play.output
    cluster.cancel(OUTSIDER)


def test_create_makes_the_accounts_from_the_inventory_and_the_directory(cluster):
    cluster.description["allow"] = [*SANDBOX_SLINKY["allow"], "users-without-account"]
    play = cluster.create(ACCOUNTS)
    assert (play.rc, play.changed) == (0, 2), play.output
    assert cluster.show("associations", "account=science,physics", "format=Account,User,MaxSubmitJobs,DefaultQOS") == {
        *("science|||held", "science|bob||held", "physics|||held", f"physics|{INSIDER}||held"),
        *("physics|alice|9|held", "physics|carol|9|held"),
    }
    remarks = cluster.show("account", "physics", "WithCoord", "format=Coordinators,Description")
    assert remarks == {"alice|100% of $home, #1; é"}


def test_a_second_run_reads_once_and_changes_nothing(cluster):
    mark = cluster.sandbox.audit.mark()
    assert cluster.apply(ACCOUNTS)["changes"] == []
    assert cluster.sandbox.audit.writes(mark) == []
    assert len([each for each in cluster.sandbox.audit.requests(mark) if each.subresource == "exec"]) == 1
    assert not cluster.run("cluster", cluster.described(ACCOUNTS))["changed"]


def test_slurm_refuses_or_holds_a_job_over_its_limit(cluster):
    assert "QOSMaxCpuPerJobLimit" in cluster.submit(INSIDER, "--qos=strict", "--cpus-per-task=2").stderr
    assert "Invalid qos" in cluster.submit(INSIDER, "--qos=normal").stderr
    assert "Invalid account" in cluster.submit(OUTSIDER).stderr
    assert [cluster.submit(INSIDER).stderr for _ in range(2)] == ["", ""]
    cluster.await_queue(
        f"{INSIDER} physics held RUNNING None", f"{INSIDER} physics held PENDING QOSMaxJobsPerUserLimit"
    )


def test_changes_made_by_hand_are_found_and_put_right(cluster):
    by_hand = """
        modify qos held set MaxWall=5 MaxTRESPerUser=cpu=3
        modify account physics set parent=root
        modify user carol set QOS+=normal Fairshare=7
        modify user bob set AdminLevel=Administrator
        delete coordinator account=physics names=alice
        add user visitor account=science
        exit
    """
    cluster.slurm("sacctmgr", "--immediate", stdin=by_hand.strip() + "\n")
    found = cluster.apply(ACCOUNTS, check_mode=True, diff=True)
    assert changed(found) == {("update", name) for name in ("held", "physics", "physics/carol", "bob")}
    assert "MaxWall: 00:05:00" in found["diff"][0]["before"]
    assert changed(cluster.apply(ACCOUNTS)) == changed(found)
    assert cluster.apply(ACCOUNTS)["changes"] == []
    assert cluster.show("qos", "held", "format=MaxWall,MaxTRESPerUser") == {"|gres/gpu:h100=2"}
    assert cluster.show("users", "bob,visitor", "format=User,AdminLevel") == {"bob|None", "visitor|None"}


def test_pruning_spares_root_and_anyone_with_jobs(cluster):
    section = {"accounts": [{"name": "biology", "groups": ["biology"]}], "prune": True}
    assert f"physics/{INSIDER}" in reasons(cluster.apply(section))["prune-spared"]
    assert cluster.show("users", "format=User,DefaultAccount") == {"root|root", "bob|biology", f"{INSIDER}|physics"}
    assert len(cluster.slurm("squeue", "--noheader").splitlines()) == 2
    cluster.cancel(INSIDER)
    assert "prune-spared" not in reasons(cluster.apply(section))
    assert cluster.show("associations", "format=Account,User") == {"root|", "root|root", "biology|", "biology|bob"}
    assert cluster.show("qos", "format=Name") == {"normal"}
    assert cluster.slurm("sacct", f"--user={INSIDER}", "-nPX", "--format=Account").split() == ["physics", "physics"]


def test_a_group_that_is_missing_prunes_nobody(cluster):
    section = {"accounts": [{"name": "biology", "groups": ["biologgy"]}], "prune": True}
    result = cluster.run("accounts", cluster.described(section))
    assert (result["failed"], result["findings"][0]["id"]) == (True, "account-group-missing")
    assert "bob" in cluster.show("users", "format=User")


def test_what_slurm_refuses_is_reported_in_its_own_words(cluster):
    section = {"qos": [{"name": "ours", "preempt": ["normal"]}]}
    cluster.apply({"qos": ["ours"]})
    cluster.slurm("sacctmgr", "--immediate", "modify", "qos", "normal", "set", "Preempt=ours")
    reason = reasons(cluster.run("accounts", cluster.described(section)))["accounts-not-applied"]
    assert "update SlurmQos ours" in reason
    assert "loop" in reason
    cluster.apply({"qos": ["normal"]})


def test_turning_the_tree_over_leaves_slurmctld_with_the_same_tree(cluster):
    for parents in ({"x": "root", "y": "x", "z": "y"}, dict.fromkeys("xyz", "root"), {"z": "root", "y": "z", "x": "y"}):
        cluster.apply({"accounts": [{"name": name, "parent": parent} for name, parent in parents.items()]})
        cluster.await_cache()


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(6, 100))])
def test_whatever_was_there_a_plan_after_an_apply_is_empty(cluster, seed):
    section = random_section(random.Random(seed))
    rehearsed = cluster.run("accounts", cluster.described(section), check_mode=True)
    if "default-qos-not-allowed" in reasons(rehearsed):  # Something unlisted is in the way.
        section["prune"] = True
        rehearsed = cluster.apply(section, check_mode=True)
    assert cluster.apply(section)["changes"] == rehearsed["changes"] != []
    assert cluster.apply(section, check_mode=True)["changes"] == []
    cluster.await_cache()
