"""Differential: generated YAML means the same to us as to real Helm 3 and 4, and so does what we write for Helm."""

import base64
import json
import random
import subprocess
from contextlib import closing

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm.cli import Helm
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._clients.manifest_files import read_values
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.delivery.argocd import status
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.helm_values import read_saved
from ansible_collections.slipway.slurm.plugins.module_utils._core.yaml_text import dump_documents
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes import manifests
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import Chart, ReleaseSpec

from tests.support.modules import obj, write_chart

ECHO = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {values: {{ toJson .Values | b64enc | quote }}}}"
BOOLEANS = ["y", "n", "yes", "no", "on", "off", "true", "false"]
WORDS = [spell(word) for word in BOOLEANS for spell in (str, str.upper, str.title)]
WORDS += ["oFF", "=", "1:00:00", "24:00:00", "2024_01", "0123", "089", "24.10", "1e3", "0o17", "2024-01-01", "1e999"]
WORDS += ["2024-01-01T06:00:00Z", "9223372036854775808", "18446744073709551616", "0xFFFFFFFFFFFFFFFFF", "1000000.5"]
PIECES = [*"0011789", *"+-._", "e", "E", "0x", "0X", "0o", "0O", "0b", "0B", "f", ":3", "00", "e-", "123456"]
CHARACTERS = [*"ay01 \n\t\r'\"\\#:-<~é😀", *"\x00\x7f\x85\x9f\xa0\u2028\u2029\ufeff\ufffe", "<<", "---", "{{", "\n\n"]
STRUCTURE = """\
nothing: [~, null, Null, NULL, nULL]
first: &first {a: 1, b: 1}
second: &second {b: 2, c: 2}
below: {<<: [*first, *second], a: 3}
above: {a: 3, <<: *first}
quoted: {"<<": *first}
twice: {a: 1}
twice: {b: 2}
tagged: [!!str 1, !!int "2"]
"""


def drawn(pieces, number):
    dice = random.Random(13)
    return sorted({"".join(dice.choices(pieces, k=dice.randint(1, 5))) for _ in range(number)})


SCALARS = [*WORDS, *(each for each in drawn(PIECES, 6000) if each != "-")]
# Helm takes no key from 2**63 to 2**64.
KEYS = [each for each in SCALARS if len(each) < 19]
TEXT = STRUCTURE + "".join(
    ["scalars:\n", *(f"  - {each}\n" for each in SCALARS), "keys:\n", *(f"  - {each}: 1\n" for each in KEYS)]
)
TEXTS = [*SCALARS, "", "~", "null", ".inf", "-.INF", ".nan", *drawn(CHARACTERS, 3000)]
VALUES = {"texts": TEXTS, "keys": [{each: 1} for each in TEXTS], "numbers": [0, -1, 0.1, 1e-7, 1e21, 2**53, True, None]}


def as_helm_keeps(values):
    """Every number is a float to Helm."""
    return json.loads(json.dumps(values), parse_int=float)


def differences(ours, theirs):
    assert ours.keys() == theirs.keys()
    sources = {"scalars": SCALARS} | ({} if "texts" in ours else {"keys": KEYS})
    found = []
    for key, value in as_helm_keeps(ours).items():
        pairs = zip(value, theirs[key], strict=True) if isinstance(value, list) else [(value, theirs[key])]
        for at, (mine, other) in enumerate(pairs):
            if type(mine) is not type(other) or mine != other:
                found.append((sources[key][at] if key in sources else key, mine, other))
    return found


@pytest.fixture
def chart(tmp_path):
    return write_chart(tmp_path / "chart", echo=ECHO)


def echoed(objects):
    (echo,) = objects
    return json.loads(base64.b64decode(echo["data"]["values"]), parse_int=float)


@pytest.fixture
def helm_reads(helm, chart, tmp_path):
    def reads(text):
        (tmp_path / "values.yaml").write_bytes(text.encode())
        command = [helm, "template", chart, "--values", tmp_path / "values.yaml"]
        done = subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return echoed(manifests.parse(done.stdout, "output"))

    return reads


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_files_inline_values_and_manifests_are_read_as_helm_reads_them(helm_reads, tmp_path, saved):
    theirs = helm_reads(saved)
    assert differences(read_values(str(tmp_path / "values.yaml")).values, theirs) == []
    assert differences(status.inline_values(obj("Application", "a"), {"helm": {"values": saved}}), theirs) == []
    assert differences(manifests.parse(saved, "manifest")[0], theirs) == []


def test_what_is_rendered_for_helm_or_argo_cd_reads_back_the_same(helm_reads):
    text = dump_documents([VALUES])
    assert differences(VALUES, helm_reads(text)) == []
    assert read_saved("values", text).values == VALUES


def test_what_is_handed_to_helm_arrives_the_same(helm, chart):
    with closing(Helm(Connection({}, {}), {"PATH": str(helm.resolve().parent)})) as client:
        rendered = client.render(ReleaseSpec("echo", "default", Chart(str(chart)), VALUES), "1.34.0")
    assert differences(VALUES, echoed(rendered)) == []


@pytest.mark.parametrize("text", ["a: 1\n---\nb: 2\n", "a: .inf\n", "~: 1\n", "- a\n"])
def test_what_helm_refuses_or_its_releases_read_differently_is_refused(text):
    with pytest.raises(Failure, match="invalid-yaml"):
        read_saved("values", text)
