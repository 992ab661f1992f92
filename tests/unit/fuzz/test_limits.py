"""Input that is small and would grow without end is refused, in a process with a cap on its memory and its CPU.

The caps are far above what a refusal takes and far below what the input would, so the machine's speed does not decide.
"""

import base64
import gzip
import os
import resource
import sys
import tarfile
import traceback
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest
import zstandard
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm import chart_repository
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm.chart_package import inspect
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm.release_records import read_release
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JOURNAL
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.quantity import amount
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.listing import read_live_accounts
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.archive import open_archive
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.encryption import MasterKey
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import CONTENTS, Manifest
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify import measurements
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes import manifests
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import Chart
from ansible_collections.slipway.slurm.plugins.module_utils._slurm import hostlist, state

from tests.support import archives
from tests.support.scripted_proxy import serving
from tests.support.values import converted, ids, migrated

MEMORY_BYTES, CPU_SECONDS = 512 * 2**20, 30
MILLION = 10**6
DEEP, DEEP_YAML = "[" * MILLION, "- " * MILLION + "x"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
METADATA = {"c/Chart.yaml": b"name: c\nversion: 1.0.0\n"}


def capped(work):
    """The text of what `work` returns or refuses with, in a child that may grow by MEMORY_BYTES."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + MEMORY_BYTES
            resource.setrlimit(resource.RLIMIT_AS, (size, size))
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
            try:
                said = work()
            except (ValueError, Failure) as refusal:
                said = refusal
            os.write(writing, str(said)[:2000].encode())
            os._exit(0)
        finally:
            traceback.print_exc(file=sys.stderr)
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        said = pipe.read()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
    return said


def zeros(gibibytes):
    return gzip.compress(bytes(2**24)) * 64 * gibibytes


def header(kind, size):
    info = tarfile.TarInfo("c/big")
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


def nested(depth):
    inner = {"c/charts/c.tgz": nested(depth - 1)} if depth else {}
    return gzip.compress(archives.tar({**METADATA, **inner}))


TEXTS = {
    "wide range": (lambda: hostlist.hosts("a[0-999999999999]"), "more than 200000 nodes"),
    "many dimensions": (lambda: hostlist.hosts("[0-9]" * 200), "more than 200000 nodes"),
    "many wide ranges": (lambda: hostlist.hosts("[0-199999]" * 10_000), "more than 253 characters"),
    "one range again and again": (lambda: hostlist.hosts("a[0-99999]," * 100_000), "more than 200000 nodes"),
    "long names": (lambda: hostlist.hosts("a" * MILLION + "[0-199999]"), "more than 253 characters"),
    "wide jobs": (
        lambda: state.parse_jobs("".join(f"1|RUNNING|a|n{n}-[1-200000]||1:00|u\n" for n in range(1000))),
        "more than 256 MiB",
    ),
    "jobs that want the same nodes": (
        lambda: len(state.parse_jobs("1|PENDING|a||n[1-10000]|1:00|u\n" * 50_000)),
        "50000",
    ),
    "a long reason": (lambda: len(state.parse_nodes("NodeName=a State=IDLE Reason=" + " [a@1" * MILLION)), "1"),
    "a long setting": (lambda: read_live_accounts("\fslurm.conf\nA = a" + " " * MILLION + "b"), "names no cluster"),
    "a long label": (lambda: measurements.metrics("slurm{" + "a" * MILLION + "} 1", []), "metrics-unlabelled"),
    "an exponent": (lambda: amount("1e999999999"), "not a Kubernetes quantity"),
    "many digits": (lambda: amount("9" * MILLION), "not a Kubernetes quantity"),
    "no version": (lambda: Version.find("9" * MILLION), "None"),
    "an open quote": (
        lambda: ids(converted({"compute.partitions.a": "A=" + "{{a" * MILLION + '"'}), "blocker"),
        "invalid-partition",
    ),
    "deep manifests": (lambda: manifests.parse(DEEP_YAML, "file"), "input-too-large"),
    "aliases in manifests": (lambda: manifests.parse(ALIASES, "file"), "input-too-large"),
    "deep values": (lambda: migrated(f"a: {DEEP}"), "too-deep"),
    "aliases in values": (lambda: migrated(ALIASES), "alias"),
    "a deep journal": (lambda: JOURNAL.parse(DEEP.encode()), "not a journal"),
    "a deep backup manifest": (lambda: Manifest.decode(DEEP.encode()), "damaged"),
}
CHARTS = {
    "a large file": (lambda: gzip.compress(header(tarfile.REGTYPE, 2**32)) + zeros(4), "more than 100 MiB"),
    "a large name": (lambda: gzip.compress(header(tarfile.GNUTYPE_LONGNAME, 2**32)) + zeros(4), "more than 100 MiB"),
    "names of names": (lambda: gzip.compress(header(tarfile.GNUTYPE_LONGNAME, 0) * 5000), "invalid-chart"),
    "a negative size": (
        lambda: gzip.compress(header(tarfile.REGTYPE, 0) + header(tarfile.REGTYPE, -512)),
        "invalid-chart",
    ),
    "deep subcharts": (lambda: nested(20), "more than 8 deep"),
    "deep metadata": (lambda: gzip.compress(archives.tar({"c/Chart.yaml": DEEP_YAML.encode()})), "input-too-large"),
    "open actions": (
        lambda: gzip.compress(archives.tar({**METADATA, "c/a": b"{{ a" * MILLION + b"}} lookup"})),
        "looks_up=False",
    ),
}


@pytest.mark.parametrize("case", TEXTS)
def test_text(case):
    work, expected = TEXTS[case]
    assert expected in capped(work)


@pytest.mark.parametrize("case", CHARTS)
def test_a_chart(tmp_path, case):
    content, expected = CHARTS[case]
    (tmp_path / "c.tgz").write_bytes(content())
    assert expected in capped(lambda: inspect(tmp_path / "c.tgz", "chart"))


def test_a_repositorys_index(tmp_path):
    (tmp_path / "index.yaml").write_text(DEEP_YAML)
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as url:
        chart = Chart("c", version="1.0.0", repository=url)
        assert "input-too-large" in capped(lambda: chart_repository.download(chart))


@pytest.mark.parametrize(
    "content", [lambda: zeros(1), lambda: gzip.compress(DEEP.encode()), lambda: gzip.compress(b"1")]
)
def test_a_release_record(content):
    metadata = {"name": "record", "labels": {"version": "1"}}
    data = {"release": base64.b64encode(base64.b64encode(content())).decode()}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}
    kube = SimpleNamespace(list=lambda *arguments, **options: [secret])
    assert "release-record-damaged" in capped(lambda: read_release(kube, "demo", "hpc"))


@pytest.mark.parametrize(("length", "expected"), [(2, "backup-damaged"), (2**40, "limit of 64 MiB")])
def test_a_backup_that_unpacks_to_a_terabyte(tmp_path, length, expected):
    store, lock, folder = Folder(str(tmp_path), "hpc"), MasterKey("none"), tmp_path / "hpc" / archives.FIRST
    manifest = archives.write(store, lock=lock)
    (folder / f"{CONTENTS}.zst").write_bytes(zstandard.compress(bytes(2**26)) * 2**14)
    parts = {**manifest.parts, CONTENTS: replace(manifest.parts[CONTENTS], length=length)}
    (folder / "manifest.json").write_bytes(replace(manifest, parts=parts).encode())
    assert expected in capped(open_archive(store, archives.FIRST, lock, print).secrets)


def test_the_cap_holds():
    with pytest.raises(AssertionError):
        capped(lambda: len(bytearray(2 * MEMORY_BYTES)))
