"""Retention, the settings, and which backup suits which cluster."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.destination import check_destination
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import DATABASE, abandoned, expired
from ansible_collections.slipway.slurm.plugins.module_utils._features.restore.suitability import (
    slurm_suitability,
    suitability,
)
from hypothesis import given
from hypothesis import strategies as st

from tests.support.archives import FACTS, KEY
from tests.support.clusters import SLINKY, checked, refusals

MANIFESTS = st.lists(
    st.builds(
        lambda day, reason, origin: replace(FACTS, name=f"202601{day:02}T000000Z-{reason}", origin=origin),
        st.integers(1, 28),
        st.sampled_from(["backup", "upgrade"]),
        st.sampled_from(["old", "new"]),
    ),
    min_size=1,
    unique_by=lambda each: each.name,
)


@given(MANIFESTS, st.integers(1, 4))
def test_retention_leaves_the_newest_of_each_kind_and_all_of_another_cluster(manifests, keep):
    made = manifests[0]
    gone = expired(manifests, made, keep)
    assert made.name not in gone
    assert not [each for each in manifests if each.origin != made.origin and each.name in gone]
    for reason in ("backup", "upgrade"):
        names = {each.name for each in manifests if (each.origin, each.reason) == (made.origin, reason)}
        kept = names - set(gone)
        assert len(kept) == min(keep, len(names))
        assert all(old < new for old in names - kept for new in kept - {made.name})


def test_a_partial_backup_is_left_for_a_day():
    names = ["20260101T115959Z-backup", "20260101T120001Z-backup"]
    assert abandoned(names, datetime(2026, 1, 2, 12, tzinfo=UTC)) == names[:1]


def verdicts(findings):
    return [(each.id, "hazard" if each.allow_keys else each.severity.value) for each in findings]


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        ({}, []),
        ({"platform": "sunk"}, [("backup-mismatch", "blocker")]),
        ({"cluster": "other"}, [("backup-mismatch", "blocker")]),
        ({"cluster_name": "other"}, [("backup-mismatch", "blocker")]),
        ({"cluster_name": "HPC"}, []),
        ({"namespace": "other"}, [("restore-other-namespace", "hazard")]),
        ({"version": "1.2.1"}, [("backup-mismatch", "blocker")]),
        ({"version": "1.1.2"}, [("restore-upgrades", "hazard")]),
        ({"backend": "external"}, [("restore-other-backend", "hazard")]),
        ({"backend": "none", "parts": {}}, [("backup-without-records", "warning")]),
    ],
)
def test_what_suits(made, expected):
    description, _ = checked({**SLINKY, "version": "1.2.0"})
    manifest = replace(FACTS, **{"parts": {DATABASE: None}, **made})
    assert verdicts(suitability(manifest, description, "hpc", "mariadb")) == expected


def test_records_need_a_database_to_go_into():
    description, _ = checked({**SLINKY, "version": "1.2.0"})
    found = suitability(replace(FACTS, parts={DATABASE: None}), description, "hpc", "none")
    assert verdicts(found) == [("backup-mismatch", "blocker")]


@pytest.mark.parametrize(
    ("made", "wanted", "verdict"),
    [
        ("25.11", "25.11", None),
        ("", "25.11", None),
        ("25.11", "25.05", "blocker"),
        ("24.11", "26.05", "hazard"),
        ("24.05", "26.05", "blocker"),
        ("23.02", "24.11", "hazard"),
        ("22.05", "24.05", "blocker"),
    ],
)
def test_slurm_reads_only_its_window_of_releases(made, wanted, verdict):
    assert [kind for _, kind in verdicts(slurm_suitability(made, wanted))] == ([verdict] if verdict else [])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"key": KEY.secret}, []),
        ({"passphrase": "long enough to do\n"}, []),
        ({"passphrase": "too short\n\n\n\n"}, [("invalid-value", "slipway_backup.passphrase")]),
        ({"key": "age1public"}, [("invalid-value", "slipway_backup.key")]),
        ({"key": KEY.secret, "passphrase": "long enough to do"}, [("conflicting-settings", "slipway_backup")]),
        ({"folder": None}, [("missing-setting", "slipway_backup")]),
        ({"s3": {"bucket": "both"}}, [("conflicting-settings", "slipway_backup")]),
        ({"folder": None, "s3": {"bucket": "half", "access_key_id": "a"}}, [("missing-setting", "slipway_backup.s3")]),
        ({"folder": f"{__file__}/below"}, [("backup-store-failed", f"{__file__}/below/hpc")]),
        ({"folder": "~no-such-user/x"}, [("backup-store-failed", "~no-such-user/x/hpc")]),
    ],
)
def test_the_destination_is_checked_without_a_write(tmp_path, settings, expected):
    description, _ = checked({**SLINKY, "backup": {"folder": str(tmp_path / "new"), **settings}})
    findings = check_destination(description)
    assert [(each.id, each.path) for each in findings] == expected
    assert KEY.secret not in str(findings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", [{"folder": "backups"}, {"keep": 0}, {"s3": {"bucket": "s3://b/x"}}])
def test_a_setting_that_could_mean_two_things_is_refused(settings):
    assert [id for id, _ in refusals({**SLINKY, "backup": settings})] == ["invalid-value"]
