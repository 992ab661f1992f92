"""What a job adds to a description, and where its disk is no place for a file."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.job_disk import IN_JOB, KEPT, is_thrown_away
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.supplied import (
    SUPPLIES,
    with_allow_entries,
    with_credentials,
)
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder
from hypothesis import given
from hypothesis import strategies as st

from tests.support.clusters import SLINKY

ALL = {name: name for supply in SUPPLIES for name in supply.settings.values()}
KEYS = st.sampled_from(
    [
        "defaults",
        "identity",
        "ldap",
        "scim",
        "charts",
        "backup",
        "s3",
        "username",
        "bind_dn",
        "key",
        "key_secret",
        "allow",
    ]
)
TREES = st.recursive(st.sampled_from([None, "", "text", 1, ["a"]]), lambda inner: st.dictionaries(KEYS, inner))


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"identity": None, "backup": ""},
        {"identity": {"ldap": {"base": "anonymous"}}},
        {"identity": {"ldap": {"bind_dn": "cn=a", "bind_password": "own"}}},
        {"identity": {"scim": {"token_secret": "own"}}},
        {"identity": {"scim": {"url": "https://a"}}, "defaults": {"identity": {"scim": {"token": "the fleet's"}}}},
        {"charts": {"repository": "oci://public"}},
        {"backup": {"passphrase_secret": "own", "s3": {"access_key_id": "own", "secret_access_key_secret": "own"}}},
    ],
)
def test_a_credential_goes_only_where_one_is_asked_for_and_missing(variables):
    assert with_credentials(variables, ALL) == variables


def test_a_described_access_key_keeps_its_id():
    described = {"backup": {"key": "own", "s3": {"access_key_id": "own"}}}
    wanted = {"access_key_id": "own", "secret_access_key": "SLIPWAY_S3_SECRET_ACCESS_KEY"}
    assert with_credentials(described, ALL)["backup"] == {"key": "own", "s3": wanted}


def test_a_field_that_was_left_empty_gives_nothing():
    environment = {**dict.fromkeys(ALL, ""), "SLIPWAY_BACKUP_KEY": "key"}
    assert with_credentials({"backup": {"s3": {}}}, environment) == {"backup": {"s3": {}, "key": "key"}}


def test_the_fleets_section_stays_under_a_credential():
    variables = {**SLINKY, "charts": None, "defaults": {"charts": {"username": "reader"}}}
    charts = read_description(with_credentials(variables, ALL))[0].charts
    assert (charts.username, charts.password.value) == ("reader", "SLIPWAY_REGISTRY_PASSWORD")


@given(st.dictionaries(KEYS, TREES), TREES)
def test_no_mistake_in_a_description_is_hidden(variables, more):
    def mistakes(each):
        found = read_description({**SLINKY, **each})[1]
        return {(one.id, one.path) for one in found if not one.path.startswith("slipway_allow")}

    assert mistakes(with_credentials(with_allow_entries(variables, more), ALL)) >= mistakes(variables)


@pytest.mark.parametrize("described", [{"allow": ["a"]}, {"allow": "a"}, {"allow": "", "defaults": {"allow": ["a"]}}])
@pytest.mark.parametrize(("more", "wanted"), [("", ("a",)), ("b, c:X/y,", ("a", "b", "c:X/y")), (["b"], ("a", "b"))])
def test_a_runs_consents_add_to_the_inventorys(described, more, wanted):
    assert read_description(with_allow_entries({**SLINKY, **described}, more))[0].allow == wanted


@pytest.mark.parametrize(
    ("path", "lost"),
    [
        ("kept", False),
        ("kept/new/deeper", False),
        ("kept-not", True),
        ("kept/../elsewhere", True),
        ("kept/link-out", True),
        ("unmounted/new", True),
        ("", True),
    ],
)
def test_only_a_named_folder_that_is_there_outlives_a_job(path, lost, tmp_path, monkeypatch):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept" / "link-out").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(IN_JOB, raising=False)
    monkeypatch.setenv(KEPT, f"{tmp_path}/unmounted::.:{tmp_path}/kept/")
    assert not is_thrown_away(path)
    monkeypatch.setenv(IN_JOB, "/runner")
    assert is_thrown_away(path) is lost


def test_a_backup_folder_on_the_jobs_disk_is_a_blocker(tmp_path, monkeypatch):
    monkeypatch.setenv(IN_JOB, "/runner")
    with pytest.raises(Failure, match="throw-away-disk"):
        Folder(str(tmp_path), "hpc").check()
    monkeypatch.setenv(KEPT, str(tmp_path))
    Folder(str(tmp_path), "hpc").check()
