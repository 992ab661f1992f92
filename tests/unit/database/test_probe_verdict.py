"""The verdict on what the test pod saw of an external database."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base import database_probe

from tests.support.clusters import CERTIFICATE, SLINKY, checked, desired
from tests.support.modules import MARKER

DATABASE = {
    "backend": "external",
    "host": "db",
    "password": MARKER,
    "ca": CERTIFICATE,
    "conf": {"StorageParameters": "SSL_CA=/ca"},
}
SOUND = "version\t11.4.2-MariaDB\nread_only\tOFF\ninnodb_lock_wait_timeout\t900\nroutine_grants\t1\n"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (SOUND, []),
        ("ERROR 1045 (28000): Access denied for user 'slurm'@'10.0.0.1'\n", ["database-login-refused"]),
        ("ERROR 2005 (HY000): Unknown server host 'db' (-2)\n", ["database-unreachable"]),
        ("probe: line 8: mysql: command not found\n", ["database-untested"]),
        (f"{SOUND}ALTER command denied\n", ["database-grants"]),
        (f"{SOUND}routine_grants\t0\n", ["database-grants"]),
        (f"{SOUND}read_only\tON\n", ["database-read-only"]),
        (f"{SOUND}version\t10.1.48-MariaDB\n", ["database-too-old"]),
        (f"{SOUND}version\t8.0.36\n", []),
        (f"{SOUND}innodb_snapshot_isolation\tON\n", ["database-snapshot-isolation"]),
        (f"{SOUND}innodb_log_file_size\t50331648\n", ["database-settings"]),
        (f"{SOUND}innodb_log_file_size\t50331648\ninnodb_redo_log_capacity\t104857600\n", []),
    ],
)
def test_verdict(output, expected):
    description, _ = checked({**SLINKY, "database": DATABASE})
    assert [finding.id for finding in database_probe.verdict(description, output)] == expected


@pytest.mark.parametrize(("platform", "version"), [("slinky", "1.2.1"), ("sunk", "7.6.1"), ("sunk", "8.0.0")])
def test_the_pod_gets_the_password_by_reference(platform, version):
    base = {**SLINKY, "platform": platform, "version": version}
    assert desired(base).database_probe is None
    assert "MARKER" not in str(desired({**base, "database": DATABASE}).database_probe)
    pod = desired({**base, "database": {**DATABASE, "password": None, "password_secret": "theirs"}}).database_probe
    assert pod["spec"]["containers"][0]["env"][0]["valueFrom"] == {
        "secretKeyRef": {"name": "theirs", "key": "password"}
    }
