"""Accounts against real Slurm. The tests share one cluster for each release, and build on each other in order."""

import random
import re
from contextlib import suppress

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.accounts import columns

from sandbox.image import rootfs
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

# What users inherit, as sacctmgr and scontrol name it.
LIMITS = ("MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs", "MaxWall", "MaxTRES", "MaxTRESPerNode", "MaxTRESMins")
CACHED_LIMITS = (*LIMITS[:3], "MaxWallPJ", "MaxTRESPJ", "MaxTRESPN", "MaxTRESMinsPJ")


def _cached_limit(text):
    return columns.words(text.partition("(")[0])


def _stored_limit(name, text):
    if name == "MaxWall" and text:
        return {str(columns.seconds(text) // 60)}
    return {word.removesuffix("M") for word in columns.words(columns.ASSOCIATION[name].read(text))}


class Cluster:
    def __init__(self, sandbox, run, suite):
        self.sandbox, self.run, self.slurm_version = sandbox, run, rootfs.slurm_version(suite)
        self.description = {
            **SANDBOX_SLINKY,
            "name": NAME,
            "namespace": NAME,
            "nodes": [{"name": "cpu", "count": 1, "cpu": 4, "memory": "1Gi"}],
            "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
            "identity": Directories(sandbox).ldap(),
            "login": {"enabled": False},
            "images": {"slurm_version": "25.11", "ubuntu_version": "24.04"} if suite == rootfs.STABLE else {},
            # Without KeepPartState, as an adopted cluster may be, a reload has to wait for closed partitions.
            "slurm_conf": {"DefMemPerCPU": 100, "ReconfigFlags": ""},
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

    def cached(self):
        """slurmctld's own copy: each account's parent, and the limits that it holds each user to."""
        text = self.slurm("scontrol", "show", "assoc_mgr", "flags=assoc")
        each = (dict(re.findall(r"(?<!\S)(\w+)=(\S*)", one)) for one in text.split("ClusterName=")[1:])
        return {
            one["ID"]: [_cached_limit(one[name]) for name in CACHED_LIMITS]
            if one["UserName"]
            else one["ParentAccount"].partition("(")[2].rstrip(")")
            for one in each
        }

    def stored(self):
        rows = (row.split("|") for row in self.show("associations", f"format=ID,User,ParentID,{','.join(LIMITS)}"))
        return {
            id: [_stored_limit(*pair) for pair in zip(LIMITS, limits, strict=True)] if user else parent.lstrip("0")
            for id, user, parent, *limits in rows
        }

    def misplaced(self):
        """The stored paths that are not those of the tree."""
        rows = [row.split("|") for row in self.show("associations", "format=Account,User,Partition,ParentName,Lineage")]
        parents = {account: parent for account, user, _, parent, _ in rows if not user}

        def path(account):
            return f"{path(parents[account])}{account}/" if parents[account] else "/"

        return [
            stored
            for account, user, partition, _, stored in rows
            if stored != path(account) + (user and f"0-{user}/") + (partition and f"{partition}/")
        ]

    def assert_consistent(self):
        assert self.misplaced() == []
        stored = self.stored()
        with suppress(AssertionError):  # The comparison below says more.
            self.sandbox.wait_for("slurmctld to hear of the changes", lambda: self.cached() == stored, 20)
        assert self.cached() == stored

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


@pytest.fixture(scope="module", params=rootfs.SUITES)
def empty(sandbox, request):
    with modules_in(sandbox) as run:
        yield Cluster(sandbox, run, request.param)
    sandbox.remove_namespace(NAME, wait=True)


@pytest.fixture(scope="module")
def cluster(empty):
    built = empty.run("cluster", empty.description)
    assert not built.get("failed"), built["msg"]
    assert empty.slurm("sinfo", "--version").split()[1] == empty.slurm_version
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
    assert changed(found) == {("update", name) for name in ("held", "physics", "physics/carol", "bob", NAME)}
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
        cluster.assert_consistent()


def chain(top, **limits):
    """The accounts `old` and `new`, and below `top` two levels with a user in the lower."""
    below = [{"name": "mid", "parent": top}, {"name": "low", "parent": "mid", "users": [INSIDER]}]
    tops = [{"name": name, "limits": limits.get(name, {})} for name in ("old", "new")]
    return {"accounts": [*tops, *below], "prune": True}


def test_a_limit_two_levels_up_is_enforced_after_a_change_and_after_a_move(cluster):
    small = {"MaxSubmitJobs": 0}
    cluster.apply(chain("old"))
    for section, refused in ((chain("old", old=small), True), (chain("new", old=small), False)):
        assert ("update", NAME) in changed(cluster.apply(section))
        cluster.assert_consistent()
        said = cluster.submit(INSIDER, "--test-only").stderr
        assert ("AssocMaxSubmitJobLimit" in said, "to start at" in said) == (refused, not refused), said
        assert cluster.apply(section)["changes"] == []


def test_the_reload_waits_for_a_partition_that_was_closed_by_hand_and_is_not_forgotten(cluster):
    section = chain("new", new={"MaxJobs": 2})
    cluster.slurm("scontrol", "update", "PartitionName=all", "State=DOWN")
    for _ in range(2):
        assert reasons(cluster.apply(section))["limits-await-reload"].endswith(": all.")
    assert cluster.slurm("sinfo", "--noheader", "--format=%a").split() == ["down"]
    assert (cluster.cached() != cluster.stored()) == (cluster.slurm_version < "25.05.1")
    cluster.slurm("scontrol", "update", "PartitionName=all", "State=UP")
    assert changed(cluster.apply(section)) == {("update", NAME)}
    cluster.assert_consistent()
    assert cluster.apply(section)["changes"] == []


def test_pruning_an_account_takes_nothing_that_only_looks_as_if_it_were_below_it(cluster):
    section = chain("old")
    section["accounts"][-1]["users"] = [{"name": INSIDER, "partitions": ["all"]}, OUTSIDER]
    cluster.apply({**section, "accounts": [*section["accounts"], "all", "mid_low"]})
    cluster.slurm("sacctmgr", "--immediate", "modify", "account", "mid", "set", "parent=new")
    assert bool(cluster.misplaced()) == (cluster.slurm_version < "25.05.1")
    section["accounts"] = ["new", {"name": "mid", "parent": "new"}, section["accounts"][-1]]
    kept = cluster.show("associations", "account=new,mid,low,root", "format=ID,Account,User")
    assert changed(cluster.apply(section)) == {("delete", name) for name in ("old", "all", "mid_low")}
    assert cluster.show("associations", "format=ID,Account,User") == kept
    cluster.apply({"accounts": ["new"], "prune": True})
    assert cluster.show("associations", "format=Account,User") == {"root|", "root|root", "new|"}


def test_a_move_takes_the_only_default_qos_away_and_gives_another(cluster):
    def section(parent, qos):
        users = [{"name": INSIDER, "partitions": ["a", "b"], "default_qos": qos}]
        team = {"name": "team", "parent": parent, "default_qos": qos, "users": users}
        return {"qos": ["fast"], "accounts": [{"name": "old", "qos": ["fast"]}, team], "prune": True}

    cluster.apply(section("old", "fast"))
    cluster.apply(section("root", "normal"))
    assert cluster.show("associations", "account=team", "format=QOS,DefaultQOS") == {"normal|normal"}


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(6, 100))])
def test_whatever_was_there_a_plan_after_an_apply_is_empty(cluster, seed):
    section = random_section(random.Random(seed))
    rehearsed = cluster.run("accounts", cluster.described(section), check_mode=True)
    if reasons(rehearsed).keys() & {"default-qos-not-allowed", "move-of-unlisted"}:  # The unlisted are in the way.
        section["prune"] = True
        rehearsed = cluster.apply(section, check_mode=True)
    assert cluster.apply(section)["changes"] == rehearsed["changes"] != []
    assert cluster.apply(section, check_mode=True)["changes"] == []
    cluster.assert_consistent()
