"""From books to commands. That Slurm takes them is shown in tests/e2e/identity/test_accounts.py."""

from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.accounts.state import (
    INITIAL_STATE,
    AssociationKey,
    JobGroup,
    LiveAccounts,
)
from ansible_collections.slipway.slurm.plugins.module_utils._config.accounts.wanted import wanted_state
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.compute import Partition
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts import validation
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.changes import differences
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.listing import read_live_accounts
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.pruning import pruning
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.reload import reloading
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.writes import writes
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.accounts import random_section
from tests.support.clusters import SLINKY, checked

RANDOM = st.randoms(use_true_random=True)


def books(section, **members):
    return wanted_state(checked({**SLINKY, "accounts": section})[0].accounts, members)[0]


def site(section, **more):
    """A cluster to which the section was applied."""
    held = books(section)
    whole = INITIAL_STATE.overlaid(held)
    levels = {**dict.fromkeys(held.default_accounts, "none"), **held.admin_levels, "root": "administrator"}
    shown = {name: frozenset().union(*map(held.coordinators.get, [*held.lineage(name)][:-1])) for name in held.parents}
    remarks = {"qos_remarks": held.qos_remarks, "account_remarks": held.account_remarks}
    return LiveAccounts("hpc", replace(whole, admin_levels=levels, coordinators=shown, **remarks), **more)


def team(*users, **more):
    return {"accounts": [{"name": "team", "users": list(users), **more}]}


def lines(commands):
    return [" ".join(each.line.split()) for each in commands]


@settings(max_examples=30)
@given(RANDOM, RANDOM)
def test_there_are_commands_exactly_when_there_are_changes(first, second):
    section = random_section(first)
    live = site(section)
    for wanted in (books(section), books(random_section(second))):
        pruned = pruning(live, wanted)
        commands = [*writes(live, wanted, pruned.associations), *pruned.commands]
        assert bool(commands) == bool(differences(live, wanted, pruned, "ns")) == (wanted != books(section))


@settings(max_examples=30)
@given(RANDOM, RANDOM)
def test_pruning_never_takes_what_a_job_or_root_uses(first, second):
    live = site(random_section(first))
    busy = [key for key in live.state.associations if key.user and first.random() < 0.3]
    jobs = frozenset(
        JobGroup(key.user, key.account, (key.partition,), min(live.state.allowed_qos(key))) for key in busy
    )
    wanted = books(random_section(second))
    pruned = pruning(replace(live, jobs=jobs), wanted)
    final = live.state.overlaid(wanted)
    needed = {
        AssociationKey("root"),
        AssociationKey("root", "root"),
        *busy,
        *(AssociationKey(name) for key in busy for name in final.lineage(key.account)),
    }
    assert not needed & set(pruned.associations)
    assert not {"normal", *(job.qos for job in jobs)} & set(pruned.qos)


def test_a_group_is_a_few_lines_that_sacctmgr_can_read_whole():
    wanted = books(team(groups=["staff"]), staff=[f"user{number}" for number in range(5000)])
    commands = writes(site(team()), wanted)
    assert sum(each.size for each in commands) == 5000
    assert len(commands) < 30
    assert max(len(each.line) for each in commands) < 4000


def test_accounts_move_one_at_a_time():
    old = {"accounts": ["x", {"name": "y", "parent": "x"}, {"name": "z", "parent": "y"}]}
    assert lines(writes(site(old, moves_subtrees=True), books({"accounts": ["x", "y", "z"]}))) == [
        f"modify account where name={name} cluster=hpc set parent=root" for name in "yz"
    ]


def chain(top, *more, **tops):
    below = [{"name": "mid", "parent": top}, {"name": "low", "parent": "mid", "users": ["a"]}]
    return {"accounts": [{"name": name, **tops.get(name, {})} for name in ("old", "new", *more)] + below}


@pytest.mark.parametrize(("fixed", "moves"), [(True, "mid:new"), (False, "low:old mid:new low:mid")])
def test_only_an_old_slurm_needs_the_accounts_below_a_move_taken_out(fixed, moves):
    assert lines(writes(site(chain("old"), moves_subtrees=fixed), books(chain("new")))) == [
        "modify account where name={} cluster=hpc set parent={}".format(*move.split(":")) for move in moves.split()
    ]


def test_taking_an_unlisted_account_out_needs_consent_unless_it_is_pruned():
    wanted = books({"accounts": ["new", {"name": "mid", "parent": "new"}]})
    (finding,) = validation.check(site(chain("old")), wanted, ())
    assert (finding.id, finding.reason.endswith(": low.")) == ("move-of-unlisted", True)
    assert not [*validation.check(site(chain("old")), wanted, {AssociationKey("low")})]
    assert not [*validation.check(site(chain("old"), moves_subtrees=True), wanted, ())]


@pytest.mark.parametrize(
    ("section", "due"),
    [
        (chain("old", old={"limits": {"MaxJobs": 1}}), True),
        (chain("new", new={"priority": 1}), True),
        (chain("old", old={"limits": {"GrpJobs": 1}, "fairshare": 2}), False),
        (chain("old", new={"limits": {"MaxJobs": 1}}), False),
        (chain("new"), False),
    ],
)
def test_slurmctld_reloads_only_when_users_inherit_something_else(section, due):
    assert bool(reloading(site(chain("old")), books(section), (), "ns").changes) == due


def test_a_partition_that_is_described_as_closed_does_not_hold_the_reload_back():
    live = site(team(), awaits_reload=True, volatile_states={"all": "down"})
    assert [each.id for each in reloading(live, books(team()), (), "ns").findings] == ["limits-await-reload"]
    assert reloading(live, books(team()), [Partition(name="all", conf={"state": "DOWN"})], "ns").changes


def test_a_users_entry_wins_over_a_group_and_the_first_group_over_the_next():
    groups = [{"name": "first", "fairshare": 2}, {"name": "second", "fairshare": 3}]
    wanted = books(team({"name": "a", "partitions": ["P"]}, groups=groups), first=["A", "b"], second=["b", "c"])
    assert {str(key): dict(terms) for key, terms in wanted.associations.items() if key.user} == {
        "team/a/p": {},
        "team/b": {"Fairshare": "2"},
        "team/c": {"Fairshare": "3"},
    }


def test_a_tres_that_is_no_longer_limited_is_cleared_and_other_partitions_are_left():
    old, new = (team({"name": "a", "limits": {"MaxTRES": tres}}) for tres in ("cpu=1,node=2", "cpu=3"))
    assert lines(writes(site(old), books(new))) == [
        'modify user where name=a cluster=hpc account=team partition="" set MaxTRES=cpu=3,node=-1'
    ]


def test_what_other_clusters_share_is_not_taken_away():
    old = {**team("a", coordinators=["a"]), "qos": ["theirs"], "users": [{"name": "a", "admin_level": "operator"}]}
    old["accounts"].append("gone")
    wanted, shared = books(team("a")), site(old, shared=True)
    assert writes(shared, wanted) == []
    assert lines(pruning(shared, wanted).commands) == ["delete account where name=gone cluster=hpc"]
    assert len(writes(site(old), wanted)) == len(pruning(site(old), wanted).commands) == 2


def test_a_partitions_qos_and_an_odd_name_are_spared():
    live = site({**team(), "qos": ["cap"]}, partition_qos=frozenset({"cap"}))
    odd = replace(live.state, associations={**live.state.associations, AssociationKey("team", "x,root"): {}})
    pruned = pruning(replace(live, state=odd), books(team()))
    assert pruned.commands == ()
    assert pruned.findings[0].reason.endswith("team/'x,root', QoS cap.")


def test_a_job_whose_owner_has_no_name_spares_its_whole_account():
    live = site(team("a", "b"), jobs=frozenset({JobGroup("nobody", "team", ("p",), "normal")}))
    assert pruning(live, books({"accounts": ["other"]})).associations == ()


def test_jobs_with_no_association_for_their_account_and_partition_are_named():
    jobs = {
        JobGroup("a", "", ("p",), ""),
        JobGroup("b", "team", ("q",), ""),
        JobGroup("c", "x", ("p",), ""),
        JobGroup("root", "", ("p",), ""),
    }
    (finding,) = validation.stranded_jobs(
        site(team("a", {"name": "b", "partitions": ["p"]}, "c"), jobs=frozenset(jobs))
    )
    assert finding.reason.endswith(": b, c.")


def test_a_job_that_loses_its_qos_and_a_name_that_loses_its_capitals_are_named():
    live = site(team("a"), jobs=frozenset({JobGroup("a", "team", ("p",), "normal")}))
    wanted = books({**team("a", "Bob", qos=["fast"]), "qos": ["fast"]})
    assert [each.id for each in validation.check(live, wanted, ())] == ["job-loses-qos", "user-name-case"]
    assert "add user name=Bob cluster=hpc account=team" in lines(writes(live, wanted))


@pytest.mark.parametrize("output", ["", "\fslurm.conf\nClusterName = hpc\n\fjobs\nno fields\n"])
def test_output_of_another_form_is_not_taken_for_an_empty_cluster(output):
    with pytest.raises(ValueError, match=r"no cluster|fields"):
        read_live_accounts(output)
