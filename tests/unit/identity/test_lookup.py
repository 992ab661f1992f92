"""Users as a pod gives them, where the directory cannot be read from here."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.pod_exec import Completed
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Plan
from ansible_collections.slipway.slurm.plugins.module_utils._core.users import Directory, Group, User
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts import members as people
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity import guard, lookup, planning
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity.client import InvalidSetting
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity.pod_users import PodUsers
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.access import Access

from tests.support.clusters import SLINKY, checked
from tests.support.sunk import LDAP

PASSWD = {
    name: f"{name}:x:{uid}:{gid}::/home/{name}:/bin/sh\n" for name, uid, gid in (("ann", 1001, 7), ("bob", 1002, 5000))
}
BEFORE = checked({**SLINKY, "identity": {"ldap": LDAP}})[0]
MOVED = checked({**SLINKY, "identity": {"ldap": {**LDAP, "base": "dc=other"}}})[0]


class Pod:
    """Stands in for a login pod. Its group lists ann. It is bob's primary group, and he has a home."""

    knows_users = True

    def exec(self, _sh, _c, script, _name, *arguments, stdin, timeout):
        if script.startswith("ls "):
            said = "bob\n"
        elif not self.knows_users:
            said = ""
        elif arguments == ("group",):
            said = "lab:x:5000:ann\n"
        else:
            said = "".join(PASSWD.get(name, "") for name in stdin.split("\0"))
        return Completed(0, said.encode(), b"")


@pytest.fixture
def seen(monkeypatch):
    for module in (lookup, guard):
        monkeypatch.setattr(module, "lookup_pod", lambda _: PodUsers(Pod()))
    monkeypatch.setattr(lookup, "listing", lambda _: None)
    return MagicMock()


def after_a_move(seen, access, **options):
    """The findings for a move to a directory that has nobody."""
    seen.description, seen.desired.access = MOVED, access
    seen.platform.desired.return_value.access = access
    return guard.check(seen, BEFORE, Directory(), **options)


def test_a_slurm_user_is_a_member_by_primary_group_too(seen):
    seen.desired.access, seen.slurm.users.return_value = Access(), ["root", "bob"]
    assert [user.name for user in lookup.directory_with(seen, {"lab"}).members("lab")] == ["ann", "bob"]


def test_so_is_a_user_who_could_lose_access(seen):
    found = after_a_move(seen, Access(login_groups=("lab",), home_volume="/home"))
    assert [each.allow_keys[0] for each in found] == ["loses-access:ann", "loses-access:bob"]


def test_a_caller_may_compare_the_users_itself(seen):
    assert after_a_move(seen, Access(login_groups=("lab",), home_volume="/home"), compare_users=False) == []


@pytest.mark.parametrize(
    ("failure", "acceptable"),
    [
        (Failure(blocker("directory-certificate-untrusted", "ca", "No.", "Correct it.")), True),
        (InvalidSetting("ca", "No.", "Correct it."), False),
    ],
)
def test_only_what_may_differ_in_the_cluster_can_be_accepted(seen, monkeypatch, failure, acceptable):
    monkeypatch.setattr(planning, "listing", MagicMock(side_effect=failure))
    seen.description, seen.installed = BEFORE, None
    (finding,) = planning.plan_users(seen, BEFORE, None, Plan(), thorough=True).findings
    assert bool(finding.allow_keys) == acceptable


@pytest.mark.parametrize(
    ("members", "from_pod", "doubted"),
    [(("ann",), True, False), (("ann", "cy"), True, True), (("ann", "cy"), False, False), ((), False, True)],
)
def test_pruning_does_not_trust_an_empty_group_or_half_a_cache(seen, monkeypatch, members, from_pod, doubted):
    directory = Directory((User("ann", 1001, 7),), (Group("lab", 5000, members),), from_pod=from_pod)
    monkeypatch.setattr(lookup, "listing", lambda _: directory)
    seen.description.accounts.groups, seen.desired.access = ["lab"], Access()
    assert [each.allow_keys[0] for each in people.directory_members(seen).incomplete] == [
        "prune-unverified:lab"
    ] * doubted


@pytest.mark.parametrize("compare_users", [True, False])
def test_a_pod_that_has_forgotten_the_users_cannot_vouch_for_a_move(seen, monkeypatch, compare_users):
    monkeypatch.setattr(Pod, "knows_users", False)
    seen.slurm.users.return_value = ["root"]
    assert not after_a_move(seen, Access(login_groups=("lab",)), compare_users=compare_users)
    found = after_a_move(seen, Access(login_groups=("lab",), home_volume="/home"), compare_users=compare_users)
    assert [each.id for each in found] == ["access-unverified"]
