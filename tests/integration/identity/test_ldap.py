"""directory_info against OpenLDAP."""

import json
import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from sandbox import lifecycle
from sandbox.directory import keys as directory_keys
from sandbox.directory import openldap
from sandbox.directory.openldap import BASES, READER, READER_PASSWORD, SUFFIX, unit
from sandbox.directory.people import PEOPLE, Person
from sandbox.state import CHECKOUT
from tests.support.directory_servers import LOOPBACK, slapd
from tests.support.modules import ids, ok, run_module

FAULTY, MANY, NESTED, SPLIT = (f"ou={name},{SUFFIX}" for name in ("faulty", "many", "nested", "split"))
SOME_UIDS, NO_UIDS = (f"ou={name},{SUFFIX}" for name in ("some-uids", "no-uids"))
DOMAIN = f"ou=domain,{SUFFIX}"
ODD = f"ou=R&D (*) 100% \\#1 ü?,{SUFFIX}"
LIMITED, ODD_READER = f"cn=limited,{SUFFIX}", f'cn=O\'Neil\\, \\"Zoë\\" (*),{SUFFIX}'
ODD_PASSWORD = "p\"a's%s $HOME #x,y;(*)\\ ﬁ½ü"
ODD_NAMES = ["o'brien", 'q"x', "100%s", "$(id)", "a#b", "zoë", "(*)", "back\\slash"]
BAD_NAMES = ["two words", "a,b", "a:b", "line\nend", "../up", "-rf"]
COUNT = 1234


def account(base, name, uid, cn=None, classes=("posixAccount",), **more):
    cn = cn or f"user{uid}"
    posix = {"uid": name, "uidNumber": uid, "gidNumber": uid, **more}
    return f"cn={cn},{base}", {"objectClass": ["inetOrgPerson", *classes], "cn": cn, "sn": cn, **posix}


def team(base, name, gid, **members):
    classes = ["organizationalRole", "posixGroup"]
    return f"cn={name},{base}", {"objectClass": classes, "cn": name, "gidNumber": gid, **members}


def reader(dn, cn, password):
    return dn, {"objectClass": "person", "cn": cn, "sn": "reader", "userPassword": password}


def windows(base, person, key, **more):
    _, attributes = openldap.user("ad", person, key)
    return f"cn={person.name},{base}", {**attributes, **more}


def entries(key):
    yield from openldap.entries(PEOPLE, key)
    yield from map(unit, (FAULTY, MANY, NESTED, SPLIT, SOME_UIDS, NO_UIDS))
    yield reader(LIMITED, "limited", READER_PASSWORD)
    yield reader(ODD_READER, 'O\'Neil, "Zoë" (*)', ODD_PASSWORD)
    yield ODD, {"objectClass": "organizationalUnit", "ou": "R&D (*) 100% #1 ü?"}
    yield from (account(ODD, name, 3000 + number) for number, name in enumerate([*ODD_NAMES, *BAD_NAMES]))
    yield from (account(MANY, f"user{number}", 10000 + number) for number in range(COUNT))

    yield account(FAULTY, "fine", 3001, sshPublicKey=key)
    yield f"cn=webmail,{FAULTY}", {"objectClass": "inetOrgPerson", "cn": "webmail", "sn": "w", "uid": "webmail"}
    yield account(FAULTY, "nogid", 3002, gidNumber=[])
    yield from (account(FAULTY, "twin", uid) for uid in (3003, 3004))
    yield from (account(FAULTY, name, 3005, cn=name) for name in ("left", "right"))
    yield account(FAULTY, "slurm", 3006)
    yield account(FAULTY, "toor", 0)
    yield account(FAULTY, "cutkey", 3007, sshPublicKey=[key, key[:-12]])
    yield account(FAULTY, "leaky", 3008, sshPublicKey="-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk")
    yield team(FAULTY, "users-ok", 4001, memberUid="fine")
    yield team(FAULTY, "users-too", 4001)
    yield team(FAULTY, "ghosts", 4002, memberUid="webmail")
    yield team(FAULTY, "by-dn", 4003, member=f"cn=user3001,{FAULTY}")
    yield team(FAULTY, "by-unique", 4004, uniqueMember=f"cn=user3001,{FAULTY}")
    yield team(FAULTY, "dn-as-uid", 4005, memberUid=f"cn=user3001,{FAULTY}")
    yield f"cn=plain,{FAULTY}", {"objectClass": "groupOfNames", "cn": "plain", "member": f"cn=user3001,{FAULTY}"}

    yield account(NESTED, "inner", 3001, cn="Ines Inner")
    yield account(NESTED, "primary", 3002, gidNumber=4001)
    yield account(NESTED, "below", 3003, gidNumber=4002)
    yield team(NESTED, "outer", 4001, member=f"cn=middle,{NESTED}")
    yield team(NESTED, "middle", 4002, member=[f"CN=ines inner, {NESTED}", f"cn=outer,{NESTED}"])

    alice, bob, carol, *_ = PEOPLE
    yield windows(SOME_UIDS, alice, key)
    yield windows(SOME_UIDS, bob, key, uid=[])
    yield windows(SOME_UIDS, carol, key, pwdLastSet=[])
    yield windows(NO_UIDS, alice, key, uid=[])

    # In units of 100 ns since 1601: never, in its two spellings, then 2020 and 2999.
    ends = (0, 2**63 - 1, 132223104000000000, 441166176000000000)
    yield unit(DOMAIN)
    yield from (windows(DOMAIN, person, key, accountExpires=end) for person, end in zip(PEOPLE, ends, strict=False))
    yield windows(DOMAIN, Person("krbtgt", 502, active=False), key, uidNumber=[], gidNumber=[])

    yield account(SPLIT, "here", 3001)
    referral = {"objectClass": ["referral", "extensibleObject"], "ou": "away", "ref": f"ldap://{LOOPBACK}/ou=away"}
    yield f"ou=away,{SPLIT}", referral


@pytest.fixture(scope="module", autouse=True)
def _image():
    if reason := lifecycle.unsupported():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"slapd is in the sandbox's image. {reason}")


@pytest.fixture(scope="module")
def server(keys):
    with slapd(keys, entries(keys.ssh_public_key), f'limits dn.exact="{LIMITED}" size.prtotal=700') as running:
        yield running


@pytest.fixture(scope="module")
def ask(server, keys):
    def ask(ldap=(), **options):
        settings = {"uri": server.ldaps, "base": BASES["rfc2307"], "bind_dn": READER, "bind_password": READER_PASSWORD}
        return run_module("directory_info", {"ldap": {**settings, **dict(ldap)}, "ca": keys.ca.read_text(), **options})

    return ask


def reasons(result, id):
    return " ".join(finding["reason"] for finding in result["findings"] if finding["id"] == id)


@pytest.mark.parametrize("resolver", ["sssd", "nsscache"])
@pytest.mark.parametrize("schema", BASES)
def test_each_schema_gives_the_same_people(ask, schema, resolver):
    result = ok(ask({"schema": schema, "base": BASES[schema]}, login_groups="slurm-users", resolver=resolver))
    assert (result["findings"], result["changed"]) == ([], False)
    assert result["admitted"] == ["alice", "bob", "carol"]
    found = [(user["name"], user["uid"], user["active"], user["ssh_keys"]) for user in result["users"]]
    assert found == [(person.name, person.uid, person.active, 1) for person in PEOPLE]
    assert {"name": "physics", "gid": 5002, "members": ["alice", "carol"]} in result["groups"]


@pytest.fixture(scope="module")
def faulty(ask):
    return ok(ask({"base": FAULTY}, login_groups=["users-ok", "ghosts", "user-ok", "plain"]))


@pytest.mark.parametrize(
    ("id", "named"),
    [
        (
            "user-without-posix",
            ["cn=webmail", "no posixAccount, uidNumber, gidNumber", "cn=user3002", "(no gidNumber)"],
        ),
        ("duplicate-name", ["the user twin", "cn=user3003", "cn=user3004"]),
        ("duplicate-id", ["UID 3005 (left, right)", "GID 4001 (users-ok, users-too)"]),
        ("reserved-name", ["the user slurm"]),
        ("reserved-id", ["the user toor (0:0)"]),
        ("login-group-empty", ["ghosts"]),
        ("login-group-missing", ["no group user-ok", "plain has no GID"]),
        ("members-as-dns", ["by-dn", "by-unique", "dn-as-uid"]),
        ("bad-ssh-key", ["cutkey (key 2 is damaged", "leaky (key 1 is a private key)"]),
    ],
)
def test_each_fault_is_named(faulty, id, named):
    assert [each for each in named if each not in reasons(faulty, id)] == []
    assert "fine" not in reasons(faulty, id)
    assert "b3BlbnNzaC1rZXk" not in json.dumps(faulty)


@pytest.mark.parametrize(("held", "read", "id"), [("rfc2307bis", "rfc2307", "dns"), ("rfc2307", "rfc2307bis", "names")])
def test_the_wrong_schema_is_named_as_the_reason_why_nobody_can_log_in(ask, held, read, id):
    result = ok(ask({"base": BASES[held], "schema": read}, login_groups=["slurm-users"]))
    assert {each["id"] for each in result["findings"]} == {f"members-as-{id}", "login-group-empty", "nobody-can-log-in"}


def test_nested_and_primary_groups_count_but_nsscache_cannot_follow_a_dn(ask):
    nested = {"base": NESTED, "schema": "rfc2307bis"}
    result = ok(ask(nested, login_groups=["outer"]))
    assert result["admitted"] == ["below", "inner", "primary"]
    assert reasons(result, "membership-unsteady").endswith(": below.")
    result = ok(ask(nested, login_groups=["outer"], resolver="nsscache"))
    assert result["admitted"] == ["primary"]
    assert "middle" in reasons(result, "members-as-dns")


def test_what_nsscache_needs_of_active_directory_and_sssd_does_not_is_named(ask):
    some, none = (ok(ask({"base": base, "schema": "ad"}, resolver="nsscache")) for base in (SOME_UIDS, NO_UIDS))
    assert [(user["name"], user["ssh_keys"]) for user in some["users"]] == [("alice", 1), ("bob", 0)]
    assert reasons(some, "ssh-keys-unread").endswith(": bob.")
    assert "cn=carol" in reasons(some, "user-without-posix")
    assert [each["id"] for each in none["findings"]] == ["nsscache-needs-uid"]
    assert [ok(ask({"base": base, "schema": "ad"}))["findings"] for base in (SOME_UIDS, NO_UIDS)] == [[], []]


@pytest.mark.parametrize("resolver", ["sssd", "nsscache"])
def test_an_account_past_its_end_is_not_admitted_and_built_in_accounts_are_no_fault(ask, resolver):
    result = ok(ask({"base": DOMAIN, "schema": "ad"}, resolver=resolver))
    assert (result["admitted"], result["findings"]) == (["alice", "bob", "dave"], [])


def test_paging_passes_the_servers_limit_of_1000(ask):
    assert len({user["uid"] for user in ok(ask({"base": MANY}))["users"]}) == COUNT


@pytest.mark.parametrize("ldap", [{"base": MANY, "bind_dn": LIMITED}, {"base": SPLIT}], ids=["size limit", "referral"])
def test_a_partial_listing_is_an_error(ask, ldap):
    result = ask(ldap)
    assert ids(result) == ["directory-incomplete"]
    assert "users" not in result


def test_odd_names_bases_and_passwords_stay_text_or_are_refused_by_name(ask):
    result = ok(ask({"base": ODD, "bind_dn": ODD_READER, "bind_password": ODD_PASSWORD}))
    assert result["admitted"] == sorted(ODD_NAMES)
    assert [name for name in BAD_NAMES if name.replace("\n", "\\n") not in reasons(result, "unusable-name")] == []
    assert "\n" not in reasons(result, "unusable-name")


def test_a_login_group_is_never_a_filter(ask):
    result = ok(ask(login_groups=["*", "slurm-users)(cn=*"]))
    assert result["admitted"] == []
    assert [each["id"] for each in result["findings"]] == ["login-group-missing"] * 2


@pytest.mark.parametrize(
    ("ldap", "id"),
    [
        ({"bind_password": "not-the-password"}, "directory-bind-refused"),
        ({"bind_password": "not-the-password\n"}, "unusable-password"),
        ({"bind_password": 1234}, "ambiguous-value"),
        ({"bind_password": ""}, "missing-setting"),
        ({"base": f"ou=absent,{SUFFIX}"}, "directory-base-missing"),
        ({"base": "no DN at all"}, "directory-base-missing"),
        ({"base": "dc=elsewhere"}, "directory-base-missing"),
        ({"uri": f"ldaps://{LOOPBACK}:99999"}, "invalid-value"),
    ],
)
def test_wrong_settings_are_named(ask, ldap, id):
    result = ask(ldap)
    assert ids(result) == [id]
    assert "not-the-password" not in json.dumps(result)


def test_start_tls_works_and_cleartext_needs_consent(ask, server):
    assert ok(ask({"uri": server.ldap, "bind_dn": None, "bind_password": None}))["admitted"]
    assert ids(ask({"uri": server.ldap, "start_tls": False})) == ["cleartext-ldap"]
    assert ok(ask({"uri": server.ldap, "start_tls": False}, allow=["cleartext-ldap"]))["admitted"]


def test_a_server_without_tls_is_not_used_in_clear(ask):
    with slapd(None, []) as plain:
        assert ids(ask({"uri": plain.ldap})) == ["directory-tls-failed"]
        assert "does this port speak TLS" in ask({"uri": plain.ldap.replace("ldap:", "ldaps:")}, retries=0)["msg"]


@pytest.mark.parametrize("scheme", ["ldap", "ldaps"])
def test_untrusted_certificates_are_named(ask, server, tmp_path, scheme):
    other = directory_keys.make(tmp_path, days=-1)
    renamed = directory_keys.make(tmp_path / "renamed", ["ldap.sandbox.test"])
    uri = getattr(server, scheme)
    with slapd(other, []) as expired, slapd(renamed, []) as misnamed:
        results = {
            "issuer": ask({"uri": uri}, ca=None),
            "signature": ask({"uri": uri}, ca=other.ca.read_text()),
            "not valid for": ask({"uri": getattr(misnamed, scheme)}, ca=renamed.ca.read_text()),
            "expired": ask({"uri": getattr(expired, scheme)}, ca=other.ca.read_text()),
        }
    for why, result in results.items():
        assert ids(result) == ["directory-certificate-untrusted"]
        assert why in result["msg"]


def test_a_ca_that_is_no_certificate_is_named(ask):
    assert ids(ask(ca="-----BEGIN CERTIFICATE-----\nnöt\n")) == ["invalid-value"]


def test_the_next_server_is_tried_and_the_dead_one_named(ask, server, closed_port):
    dead = f"ldaps://{LOOPBACK}:{closed_port}"
    result = ok(ask({"uri": [dead, server.ldaps]}))
    assert result["admitted"]
    assert dead in reasons(result, "directory-server-down")
    assert ids(ask({"uri": dead})) == ["directory-unreachable"]


@pytest.mark.parametrize("scheme", ["ldap", "ldaps"])
def test_a_silent_server_times_out(ask, silent_port, scheme):
    assert ids(ask({"uri": f"{scheme}://{LOOPBACK}:{silent_port}"}, timeout=1, retries=0)) == ["directory-unavailable"]


@contextmanager
def cutting_first_connection(port, after):
    """A relay to slapd that ends its first connection when the answers have passed `after` bytes."""

    def relay(listener):
        for budget in (after, float("inf")):
            try:
                client, _ = listener.accept()
            except OSError:
                return
            with client, socket.create_connection((LOOPBACK, port)) as upstream:
                peers = {client: upstream, upstream: client}
                while budget > 0 and (data := (source := select.select(list(peers), [], [])[0][0]).recv(4096)):
                    peers[source].sendall(data)
                    budget -= len(data)

    with socket.create_server((LOOPBACK, 0)) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        yield f"ldaps://{LOOPBACK}:{listener.getsockname()[1]}"


def test_a_connection_cut_between_pages_gives_all_or_nothing(ask, server):
    with cutting_first_connection(server.tls_port, 150_000) as uri:
        assert len(ok(ask({"uri": uri, "base": MANY}))["users"]) == COUNT
    with cutting_first_connection(server.tls_port, 150_000) as uri:
        assert ids(ask({"uri": uri, "base": MANY}, retries=0)) == ["directory-unavailable"]


def test_a_description_needs_no_kubernetes(server, keys):
    ldap = {"uri": server.ldaps, "base": BASES["rfc2307"]}
    description = {
        "platform": "slinky",
        "version": "1.2.1",
        "identity": {"ldap": ldap, "ca": keys.ca.read_text(), "sudo_groups": "hpc-admin"},
        "login": {"groups": ["physics"]},
    }
    result = ok(run_module("directory_info", {"description": description, "inventory_name": "hpc"}))
    assert result["admitted"] == ["alice", "carol"]
    assert "hpc-admin" in reasons(result, "group-missing")


def test_the_shipped_module_works_and_shows_no_password(server, keys, tmp_path):
    ldap = {"uri": server.ldaps, "base": BASES["rfc2307"], "bind_dn": READER, "bind_password": READER_PASSWORD}
    task = {"slipway.slurm.directory_info": {"ldap": ldap, "ca": keys.ca.read_text()}, "register": "found"}
    check = {"ansible.builtin.assert": {"that": "found.admitted == ['alice', 'bob', 'carol', 'dave']"}}
    playbook = tmp_path / "play.yml"
    playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task, check]}]))
    command = [Path(sys.executable).with_name("ansible-playbook"), "-vvv", playbook]
    env = {**os.environ, "SLIPWAY_SHIP_MODULES": "1"}
    done = subprocess.run(command, cwd=CHECKOUT, env=env, input="", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "AnsiballZ_directory_info" in done.stdout
    assert READER_PASSWORD not in done.stdout + done.stderr
