"""Users as a pod gives them, where the directory cannot be read from here."""

from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._core.users import Directory, Group, User
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts import people
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity import guard, lookup, planning
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity.pod_users import PodUsers
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.access import Access

PASSWD = {
    name: f"{name}:x:{uid}:{gid}::/home/{name}:/bin/sh\n" for name, uid, gid in (("ann", 1001, 7), ("bob", 1002, 5000))
}


class Pod(PodUsers):
    """Its group lists ann. It is bob's primary group, and he has a home."""

    def _getent(self, database, names):
        return "lab:x:5000:ann\n" if database == "group" else "".join(PASSWD.get(name, "") for name in names)

    def _run(self, script, *arguments):
        return ("bob\n" if arguments else ""), ""


@pytest.fixture
def seen(monkeypatch):
    for module in (lookup, guard):
        monkeypatch.setattr(module, "witness", lambda _: Pod(None))
    monkeypatch.setattr(lookup, "listing", lambda _: None)
    return MagicMock()


def test_a_slurm_user_is_a_member_by_primary_group_too(seen):
    seen.desired.access, seen.slurm.users.return_value = Access(), ["root", "bob"]
    assert [user.name for user in lookup.people_of(seen, {"lab"}).members("lab")] == ["ann", "bob"]


def test_so_is_a_user_who_could_lose_access(seen):
    found = guard._in_pod(seen, Access(login_groups=("lab",), home_volume="/home"), {"lab"})
    assert [user.name for user in found.admitted(["lab"])] == ["ann", "bob"]


@pytest.mark.parametrize(("id", "acceptable"), [("directory-certificate-untrusted", True), ("invalid-value", False)])
def test_only_what_may_differ_in_the_cluster_can_be_accepted(seen, monkeypatch, id, acceptable):
    monkeypatch.setattr(planning, "listing", MagicMock(side_effect=Failure(blocker(id, "ca", "No.", "Mend it."))))
    _, (finding,) = planning._examine(seen)
    assert bool(finding.allow_keys) == acceptable


@pytest.mark.parametrize(
    ("members", "from_pod", "doubted"),
    [(("ann",), True, False), (("ann", "cy"), True, True), (("ann", "cy"), False, False), ((), False, True)],
)
def test_pruning_does_not_trust_an_empty_group_or_half_a_cache(members, from_pod, doubted):
    directory = Directory((User("ann", 1001, 7),), (Group("lab", 5000, members),), from_pod=from_pod)
    assert [each.allow_keys[0] for each in people._doubts(directory, ["lab"])] == ["prune-unverified:lab"] * doubted


def test_a_pod_that_has_forgotten_the_users_cannot_vouch_for_a_move(seen, monkeypatch):
    monkeypatch.setattr(Pod, "_getent", lambda *_: "")
    seen.slurm.run.return_value = "root\n"
    assert not list(guard._costs(seen, Access(login_groups=("lab",)), Directory(), moved=True))
    with pytest.raises(guard._Unknown):
        guard._costs(seen, Access(login_groups=("lab",), home_volume="/home"), Directory(), moved=True)
