"""Backups in a real S3 server, MinIO, on loopback."""

import os
import random
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from urllib.request import ProxyHandler, build_opener

import boto3
import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.backup import S3
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.scalars import Credential
from ansible_collections.slipway.slurm.plugins.module_utils._core.clock import Clock
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blocker
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.archive import list_backups, prune
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import DATABASE, backup_name
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.names import reserved
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.s3 import PART, Bucket

from sandbox.apiserver import free_ports
from sandbox.tools import program
from tests.support.archives import FIRST, PARTS, read, write

USER, SECRET = "slipway", secrets.token_hex(16)


@pytest.fixture(scope="module", autouse=True)
def no_other_aws():
    """The SDK is to look nowhere else for a login or a server."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": os.devnull}.items():
            patch.setenv(f"AWS_{name}", value)
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="module")
def endpoint(daemons, tmp_path_factory):
    address, home = f"127.0.0.1:{free_ports(1)[0]}", tmp_path_factory.mktemp("minio")
    settings = {"ROOT_USER": USER, "ROOT_PASSWORD": SECRET, "BROWSER": "off", "UPDATE": "off"}
    env = {"HOME": str(home), "PATH": os.defpath, **{f"MINIO_{name}": value for name, value in settings.items()}}
    daemons.start("minio", program("minio"), "server", "--quiet", "--address", address, home / "data", env=env)

    def ready():
        with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://{address}/minio/health/cluster"):
            return True

    daemons.wait_for("MinIO", ready)
    return f"http://{address}"


@pytest.fixture(scope="module")
def s3(endpoint):
    return boto3.Session().client("s3", endpoint_url=endpoint, aws_access_key_id=USER, aws_secret_access_key=SECRET)


@pytest.fixture
def settings(endpoint, s3):
    bucket = f"b{secrets.token_hex(4)}"
    s3.create_bucket(Bucket=bucket)
    login = {"access_key_id": USER, "secret_access_key": Credential(f"{SECRET}\n")}
    return S3(bucket=bucket, prefix="/site one/slurm/", endpoint=endpoint, **login)


def test_a_backup_of_several_upload_parts_comes_back(settings, s3):
    store, parts = Bucket(settings, "hpc"), {**PARTS, DATABASE: random.Random(1).randbytes(2 * PART + 5)}
    store.check()
    write(store, parts=parts)
    assert read(store) == parts
    dump = s3.head_object(Bucket=settings.bucket, Key=f"site one/slurm/hpc/{FIRST}/database.sql.zst.age")
    assert dump["ETag"].endswith('-3"')


def test_an_upload_that_breaks_leaves_nothing_to_pay_for(settings, s3):
    def breaking():
        yield os.urandom(PART + 2**20)
        raise Failure(blocker("exec-interrupted", "Pod", "It broke.", "Run again."))

    store = Bucket(settings, "hpc")
    with pytest.raises(Failure, match="exec-interrupted"):
        write(store, parts={DATABASE: breaking()})
    assert store.files() == {}
    assert "Uploads" not in s3.list_multipart_uploads(Bucket=settings.bucket)


def test_retention_removes_only_this_clusters_old_and_abandoned_backups(settings):
    store, neighbour = Bucket(settings, "hpc"), Bucket(settings, "hpc-2")
    write(neighbour)
    manifests = [write(store, f"2026010{day}T000000Z-backup") for day in (1, 2, 3)]
    under_way = backup_name(datetime.now(UTC), "upgrade")
    for name in ("20200101T000000Z-backup", under_way, "notes"):
        with store.writing(name, "file") as put:
            put(b"some")
    assert prune(store, manifests[-1], 2, Clock().now()) == [FIRST, "20200101T000000Z-backup"]
    assert set(store.files()) == {manifests[1].name, manifests[2].name, under_way, "notes"}
    assert list_backups(neighbour) == ([FIRST], [])


@pytest.mark.parametrize(
    ("change", "said"),
    [({"bucket": "absent"}, "NoSuchBucket"), ({"secret_access_key": Credential("wrong")}, "SignatureDoesNotMatch")],
)
def test_a_refusal_is_explained(settings, change, said):
    with pytest.raises(Failure, match=f"backup-store-failed.*{said}"):
        Bucket(replace(settings, **change), "hpc").check()


def test_namesakes_that_start_together_get_a_backup_each(settings):
    def back_up(store):
        with reserved(store, "backup", Clock()) as name:
            return write(store, name).name

    stores = [Bucket(settings, "hpc") for _ in range(3)]
    with ThreadPoolExecutor(len(stores)) as pool:
        names = sorted(pool.map(back_up, stores))
    assert list_backups(stores[0]) == (names, [])
    assert [read(stores[0], name) for name in names] == [PARTS] * 3


def test_a_bucket_with_object_lock_takes_backups(settings, s3):
    """S3 refuses an upload under a retention period unless it has a checksum."""
    locked = replace(settings, bucket=f"{settings.bucket}-locked")
    s3.create_bucket(Bucket=locked.bucket, ObjectLockEnabledForBucket=True)
    rule = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}}
    s3.put_object_lock_configuration(Bucket=locked.bucket, ObjectLockConfiguration=rule)
    store, parts, sent = Bucket(locked, "hpc"), {**PARTS, DATABASE: random.Random(1).randbytes(PART + 5)}, []
    for call in ("PutObject", "UploadPart"):
        store._s3.meta.events.register(f"before-send.s3.{call}", lambda request, **_: sent.append(request))
    with reserved(store, "backup", Clock()) as name:
        write(store, name, parts=parts)
    assert read(store, name) == parts
    assert list_backups(store) == ([name], [])
    assert any("partNumber=2" in request.url for request in sent)
    assert all("Content-MD5" in request.headers for request in sent)
