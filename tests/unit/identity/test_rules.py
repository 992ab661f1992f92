"""The pure rules about users: keys, homes, and what a change costs."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.users import Directory, Group, User
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity import (
    faults,
    home_paths,
    pod_users,
    ssh_keys,
)
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.access import (
    Access,
    costs,
    deletions,
    expired,
)
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import given
from hypothesis import strategies as st

from tests.support.clusters import PUBLIC_KEY

OWN_HOMES = Access(home_volume="/home", own_homes=True)


def user(name, uid, **more):
    return User(name, uid, more.pop("gid", uid), **more)


@pytest.mark.parametrize(
    "key",
    [
        ed25519.Ed25519PrivateKey.generate(),
        ec.generate_private_key(ec.SECP384R1()),
        rsa.generate_private_key(65537, 2048),
    ],
    ids=["ed25519", "ecdsa", "rsa"],
)
def test_a_real_key_passes_whole_and_fails_cut_anywhere(key):
    line = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    for whole in (line, f"{line} zoë@laptop\r\n", f'from="192.0.2.0/24",no-pty {line}'):
        assert ssh_keys.fault(whole) is None
    assert all(ssh_keys.fault(line.rstrip("=")[:length]) for length in range(len(line.rstrip("="))))


@pytest.mark.parametrize(
    ("key", "fault"),
    [
        (PUBLIC_KEY.replace("ssh-ed25519", "ssh-rsa"), "damaged"),
        (PUBLIC_KEY.replace("ssh-ed25519", "ssh-dss"), "a kind"),
        (PUBLIC_KEY.split()[1], "format"),
        ("ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAQ0=", "under 1024 bits"),
        ("ssh-rsa ÄÄÄÄ", "damaged"),
    ],
)
def test_bad_keys(key, fault):
    assert fault in ssh_keys.fault(key)


def test_a_shared_uid_stops_a_run_only_if_one_of_its_owners_may_log_in():
    people = [user("a", 2001), user("b", 2002), user("c", 2002), user("svc", 5)]

    def stopped(*members):
        return [each.id for each in blockers(faults.review(Directory.of(people, [Group("g", 5000, members)]), ["g"]))]

    assert stopped("a") == []
    assert stopped("a", "b", "svc") == ["duplicate-id", "reserved-id"]
    assert stopped() == ["nobody-can-log-in"]


def test_homes_that_are_not_a_users_own_plain_folder_are_named_and_not_made():
    paths = {
        "plain": "",
        "deep": "/home/lab/deep/",
        "away": "/data/away",
        "prefix": "/homes/x",
        "up": "/home/../etc",
        "top": "/home",
        "line": "/home/a\nb",
        "one": "/home/both",
        "two": "/home/both",
        "in": "/home/plain/in",
    }
    users = [user(name, 2000 + number, home=path) for number, (name, path) in enumerate(paths.items())]
    made, findings = home_paths.wanted([*users, user("toor", 0)], OWN_HOMES, "/home")
    assert [(home.path, home.uid) for home in made] == [("plain", 2000), ("lab/deep", 2001)]
    named = {each.id: [name for name in paths if f" {name} (" in each.reason] for each in findings}
    assert named == {
        "home-outside-volume": ["away", "prefix", "up", "top", "line"],
        "home-shared": ["one", "two", "in"],
    }


@given(st.lists(st.tuples(st.text("a./\n-", max_size=4), st.text("a./\n", max_size=6)), max_size=5))
def test_no_name_or_home_leads_out_of_the_volume_or_into_another_home(entries):
    users = (user(name, 2000 + n, home=home and f"/home/{home}") for n, (name, home) in enumerate(entries) if name)
    paths = [home.path for home in home_paths.wanted(Directory.of(users, []).users, OWN_HOMES, "/home")[0]]
    for path in paths:
        assert "\n" not in path
        assert not {"", ".", ".."} & set(path.split("/"))
        assert [other for other in paths if f"{other}/".startswith(f"{path}/")] == [path]


def test_each_cost_is_accepted_by_name():
    before = [user(name, 2000 + n) for n, name in enumerate(["same", "gone", "left", "moved", "off"])]
    after = Directory.of(
        [before[0], before[2], user("moved", 2003, gid=100), user("off", 2004, active=False)],
        [Group("g", 5000, ("same", "moved", "off"))],
    )
    found = list(costs(before, after, after.admitted(["g"])))
    assert [each.allow_keys[:1] for each in found] == [
        ("loses-access:gone",),
        ("loses-access:left",),
        ("id-changes:moved",),
        (),
    ]
    assert len(blockers(apply_allow_list(found, ["loses-access:gone", "id-changes"]))) == 1


def test_deleting_slurm_users_needs_their_names_and_spares_root():
    after = Directory.of([user("kept", 2001), user("off", 2002, active=False)], [Group("g", 5000, ("kept", "off"))])
    found = list(deletions(["root", "kept", "off", "handmade"], after, ["g"]))
    assert [each.allow_keys for each in found] == [("deletes-slurm-user:handmade",), ("deletes-slurm-user:off",)]
    (crowd,) = deletions([f"user{n}" for n in range(40)], after, ["g"])
    assert crowd.allow_keys == ("deletes-slurm-user:all",)
    assert all(f"user{n} " in crowd.reason for n in range(40))


def test_getent_lines():
    passwd = "zoë:*:2001:100:Zoë, room 1: left:/home/zoë:/bin/sh\nbroken\n+:x:::::\n"
    assert list(pod_users.parse_passwd(passwd)) == [User("zoë", 2001, 100, "/home/zoë", "/bin/sh")]
    groups = "domain users:*:513:b,a\nempty:x:7:\n"
    assert list(pod_users.parse_group(groups)) == [Group("domain users", 513, ("a", "b")), Group("empty", 7)]


def test_the_expired_are_those_whom_only_their_end_date_keeps_out():
    ended = [user(name, uid, active=False, expired=True) for name, uid in (("ended", 2003), ("outside", 2004))]
    people = [user("on", 2001), user("off", 2002, active=False), *ended]
    directory = Directory.of(people, [Group("g", 5000, ("on", "off", "ended"))])
    assert (expired(directory, ["g"]), expired(directory, [])) == (["ended"], ["ended", "outside"])
