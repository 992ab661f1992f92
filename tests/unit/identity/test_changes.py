"""Changes of who may log in that the description alone does not show."""

from dataclasses import replace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.context import observe
from ansible_collections.slipway.slurm.plugins.module_utils._core.users import Directory, Group, User
from ansible_collections.slipway.slurm.plugins.module_utils._features.identity import guard, planning

from tests.support.clusters import SLINKY, checked, secret
from tests.support.sunk import EIGHT, LDAP, SEVEN, SIX, Listed, sunk

OWN = "[domain/a]\nldap_uri = ldaps://one\nldap_default_authtok = Mk-first\n"
ENDED = [User(name, 2000 + n, 7, active=False, expired=True) for n, name in enumerate(("bob", "a*@b#$(c)", "out"))]
DIRECTORY = Directory.of([User("ann", 1001, 7), *ENDED], [Group("lab", 5000, ("ann", "bob", "a*@b#$(c)"))])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (OWN, []),
        (
            f"\ufeff# Ours\n{OWN}debug_level=9\n".replace("first", "second").replace(" = ", "=").replace("\n", "\r\n"),
            [],
        ),
        (OWN.replace("one", "two"), ["access-unverified"]),
    ],
)
def test_a_change_inside_an_own_sssd_conf_needs_consent(text, expected):
    before, after = (checked({**SLINKY, "identity": {"sssd": each}})[0] for each in (OWN, text))
    live = Listed([secret("hpc-sssd", "slurm", **{"sssd.conf": OWN})])
    assert [each.id for each in guard.check(observe(MagicMock(), after, live), before, None)] == expected


def sshd(seen):
    return seen.desired.files["values.yaml"]["login"].get("sshdConfig", {})


def surveyed(version, identity, running=""):
    login = {"groups": ["lab"], "sshd_config": "DenyUsers guest"}
    description, _ = checked(sunk(version, identity=identity, login=login))
    live = Listed()
    live.release = lambda *_: MagicMock(values={"login": {"sshdConfig": {"DenyUSERS": running}}}) if running else None
    seen = observe(MagicMock(), description, Listed())
    return replace(seen, live=live, desired=seen.platform.desired(description, live))


@pytest.mark.parametrize(
    ("version", "identity", "denied"),
    [
        (SIX, {"ldap": LDAP}, "a??b???c? bob"),
        (SEVEN, {"ldap": {**LDAP, "schema": "ad"}, "provider": "sssd"}, "a??b???c? bob"),
        (EIGHT, {"ldap": {**LDAP, "schema": "ad"}}, "a??b???c? bob"),
        (EIGHT, {"ldap": LDAP}, None),
    ],
)
def test_sshd_is_told_of_ended_accounts_beside_the_users_own_list(monkeypatch, version, identity, denied):
    monkeypatch.setattr(planning, "listing", lambda _: DIRECTORY)
    seen, _ = planning.with_expired_denied(surveyed(version, identity, running="earlier"))
    assert (sshd(seen).get("DenyUSERS"), sshd(seen)["DenyUsers"]) == (denied, "guest")


@pytest.mark.parametrize(("listed", "denied"), [(None, "bob"), (Directory.of(DIRECTORY.users[1:2], ()), None)])
def test_the_denied_stay_so_until_a_listing_says_otherwise(monkeypatch, listed, denied):
    monkeypatch.setattr(planning, "listing", lambda _: listed)
    seen = surveyed(SIX, {"ldap": LDAP}, running="bob")
    assert sshd(seen)["DenyUSERS"] == "bob"
    assert sshd(planning.with_expired_denied(seen)[0]).get("DenyUSERS") == denied
