"""What the comparison of two directories finds."""

import random
from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.users import Directory, Group, User
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.identity import comparison
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.identity.phase import IdentityPhase

from tests.support.clusters import checked
from tests.support.sunk import LDAP, SCIM, SEVEN, sunk


def user(name, uid):
    return User(name, uid, uid, f"/home/{name}", keys=("key",), entry=name)


USERS = {name: user(name, uid) for uid, name in enumerate(("alice", "bob", "robot", "guest"), 2001)}
GROUPS = {"hpc": Group("hpc", 5000, ("alice", "bob")), "lab": Group("lab", 5001, ("bob",)), "far": Group("far", 5002)}


def compared(users=(), groups=(), old=USERS, scim=True):
    """`robot` has jobs and no login. `guest` and the group `far` have nothing to do with the cluster."""
    before = Directory.of(old.values(), GROUPS.values())
    after = Directory.of(
        *(filter(None, each.values()) for each in ({**USERS, **dict(users)}, {**GROUPS, **dict(groups)}))
    )
    admitted = (before.admitted(["hpc"]), after.admitted(["hpc"]))
    return list(comparison.compare(before, after, admitted, {"robot", "root"}, scim))


def but(name, **changes):
    return {name: replace(USERS[name], **changes)}


@pytest.mark.parametrize(
    ("users", "groups", "consents"),
    [
        ({}, {}, []),
        ({"guest": None}, {"far": Group("far", 9)}, []),
        (but("bob", home="/home/bob/"), {}, []),
        (but("bob", uid=9000), {}, ["id-changes:bob"]),
        (but("bob", gid=9000), {}, ["id-changes:bob"]),
        (but("robot", uid=9000), {}, ["id-changes:robot"]),
        (but("bob", home="/mnt/home/bob"), {}, ["home-changes:bob"]),
        (but("bob", active=False), {}, ["loses-access:bob"]),
        (but("bob", keys=()), {}, ["loses-keys:bob"]),
        ({"bob": None}, {}, ["loses-access:bob"]),
        ({"robot": None}, {}, ["loses-access:robot"]),
        ({}, {"hpc": Group("hpc", 5000, ("alice",))}, ["loses-access:bob"]),
        ({}, {"lab": Group("lab", 9000, ("bob",))}, ["group-id-changes:lab"]),
    ],
)
def test_what_blocks(users, groups, consents):
    found = compared(users, groups)
    assert [each.allow_keys[0] for each in blockers(found)] == consents
    assert not blockers(apply_allow_list(found, consents))


def test_a_lost_group_or_membership_warns():
    for lab, said in ((None, "all of lab"), (Group("lab", 5001), "bob in lab")):
        (lost,) = (each for each in compared(groups={"lab": lab}) if each.id == "groups-lost")
        assert (lost.severity, lost.reason.endswith(f": {said}.")) == ("warning", True)


def test_a_pod_does_not_say_who_was_deactivated_already():
    from_pod = {name: replace(each, entry="", keys=()) for name, each in USERS.items()}
    assert [each.id for each in compared(but("bob", active=False), old=from_pod)] == ["users-deactivated"]


def test_the_fix_names_the_setting_that_keeps_every_home():
    assert compared(but("bob", home="/mnt/home/bob"))[0].fix == "Set slipway_identity.home to /home/%u."


def test_the_ids_are_listed_in_the_new_directorys_terms():
    for scim, fix in (
        (True, "bob sunkPosixUserId=2002 sunkPosixGroupId=2002; group lab sunkPosixGroupId=5001"),
        (False, "bob uidNumber=2002 gidNumber=2002; group lab gidNumber=5001"),
    ):
        assert compared(but("bob", uid=9), {"lab": None}, scim=scim)[-1].fix == f"Set there: {fix}."


def test_every_id_of_a_large_directory_is_listed():
    chance, users = random.Random(8), [user(f"u{number}", 3000 + number) for number in range(2400)]
    wrong = set(chance.sample(users, 1300))
    then = [replace(each, uid=each.uid + 50000) if each in wrong else each for each in users]
    found = list(comparison.compare(Directory.of(users, ()), Directory.of(then, ()), (users, then), (), scim=False))
    lines = [line for each in found if each.id == "ids-to-set" for line in each.fix[11:-1].split("; ")]
    assert set(lines) == {f"{each.name} uidNumber={each.uid} gidNumber={each.gid}" for each in wrong}
    assert [each.allow_keys[0] for each in blockers(found)] == ["id-changes:all"]


def test_a_pods_answers_are_held_against_the_directory():
    found = [replace(USERS["alice"], home="/home/alice/", keys=()), replace(USERS["bob"], uid=1)]
    assert comparison.mismatches(list(USERS.values())[:3], found) == [
        "bob is 1:2002 in '/home/bob', not 2002:2002 in '/home/bob'",
        "robot is unknown, not 2003:2003 in '/home/robot'",
    ]


SOURCES = {
    "none": {},
    "sssd": {"ldap": LDAP, "provider": "sssd"},
    "sssd elsewhere": {"ldap": {**LDAP, "base": "dc=net"}, "provider": "sssd"},
    "nsscache": {"ldap": LDAP, "provider": "nsscache"},
    "scim": {**SCIM, "provider": "nsscache"},
}


def test_only_another_kind_of_source_is_a_leg():
    described = {name: checked(sunk(SEVEN, identity=each))[0] for name, each in SOURCES.items()}
    assert [name for name, each in described.items() if IdentityPhase().needed(described["sssd"], each)] == [
        "nsscache",
        "scim",
    ]
    assert not IdentityPhase().needed(described["none"], described["scim"])
