"""Whatever a parser is given, it reads or refuses with its own error. What was written to its format reads back."""

import gzip
import json
from contextlib import suppress
from fractions import Fraction

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm import chart_package
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import parse_config
from ansible_collections.slipway.slurm.plugins.module_utils._config.accounts import columns
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.quantity import amount, cpu_text
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version, image_values, slurm_release
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.listing import read_live_accounts
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.archive import open_archive
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.encryption import MasterKey
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.format import CONTENTS
from ansible_collections.slipway.slurm.plugins.module_utils._features.backup.store import Folder
from ansible_collections.slipway.slurm.plugins.module_utils._features.verify import probes, slurm_state
from ansible_collections.slipway.slurm.plugins.module_utils._slurm import hostlist, state
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import archives
from tests.support.values import converted, ids

ODD = [*"|[],-=:.+ \n\t\f\r\0\"'#{}\\", "", "²", "٣", "é", "nan", "1e999", "9" * 5000, "(null)", "-1", "0"]
LIMITS = {"GrpTRES": "cpu=4,mem=1.5G", "MaxWall": "1-00:00:00", "GraceTime": "00:00:30", "UsageFactor": "1.5"}


def row(names):
    return "|".join(LIMITS.get(name, "") for name in names)


SITE = "".join(
    f"\f{name}\n{text}\n"
    for name, text in {
        "slurm.conf": "ClusterName = hpc",
        "partitions": "PartitionName=a QoS=fast State=UP",
        "jobs": "ada|lab|a|normal",
        "outdated": "BOOT_TIME = 2026-01-02T03:04:05",
        "config": "Parameters = PreserveCaseUser\nSLURMDBD_VERSION = 25.05.1",
        "clusters": "hpc",
        "tres": "gres|gpu",
        "qos": f"fast|{row(columns.QOS)}|text",
        "accounts": "lab|ada|org|text",
        "users": "ada|lab|None",
        "associations": f"lab|||root|/lab/|{row(columns.ASSOCIATION)}",
    }.items()
)
SAMPLES = {
    hostlist.hosts: "a-[0-2,05],r[1-2]n[3],b",
    state.parse_nodes: "NodeName=a CPUEfctv=6 Gres=gpu:a:2(S:0) RealMemory=9 State=IDLE Reason=x [u@2026-01-02]\n",
    state.parse_jobs: "7|RUNNING|a,b|c-[0-1]|c-1|1-00:00:00|ada\n",
    slurm_state.parse_queue: "7|RUNNING|ada|a|c-[0-1]|TOPO|2026-01-02T03:04:05|None\n",
    slurm_state.parse_partitions: "PartitionName=a State=UP Default=YES MinNodes=0 MaxNodes=4\n",
    slurm_state.parse_blocks: "BlockName=b Nodes=c-[0-17]\n",
    parse_config: "ClusterName = hpc\nEpilog = (null)\n",
    probes.parse_job: "7|COMPLETED|c-0|said:aGk=|None\n",
    read_live_accounts: SITE,
    amount: "+1.5Gi",
    Version.find: "v1.34.3-eks.1",
    slurm_release: "r:5000/slurmd:25.11-ubuntu24.04@sha256:00",
}


@st.composite
def mutations(draw, sample, pieces):
    """The sample with a few stretches replaced, which gets further into a parser than noise does."""
    dice = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 4))):
        start = dice.randint(0, len(sample))
        sample = sample[:start] + draw(pieces) + sample[start + dice.choice([0, 0, 1, 1, 2, 8, len(sample)]) :]
    return sample


TEXTS = st.sampled_from(ODD) | st.text(max_size=3)
BYTES = st.binary(max_size=4)
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "v1", "Secret", "!"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["apiVersion", "kind", "metadata", "name", "data"]), inner)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("parse", SAMPLES, ids=lambda parse: parse.__name__)
@settings(max_examples=200)
@given(st.data())
def test_text_is_read_or_raises_value_error(parse, data):
    assert parse(SAMPLES[parse])
    with suppress(ValueError):
        parse(data.draw(mutations(SAMPLES[parse], TEXTS)))


@given(
    st.lists(st.tuples(st.sampled_from(["a", "gpu-", ""]), st.integers(0, 120), st.integers(0, 12), st.integers(1, 4)))
)
def test_a_host_list_gives_the_names_that_it_was_made_from(entries):
    text = ",".join(f"{stem}[{first:0{width}}-{first + more:0{width}}]" for stem, first, more, width in entries)
    names = {f"{stem}{first + n:0{width}}" for stem, first, more, width in entries for n in range(more + 1)}
    assert hostlist.hosts(text) == names


@pytest.mark.parametrize("text", ["a[5-1]", "a[1-]", "a[1,,2]", "a[1-2-3]"])
def test_a_range_that_names_nothing_is_no_empty_list(text):
    with pytest.raises(ValueError, match="malformed"):
        hostlist.hosts(text)


@given(st.text().filter(lambda text: "NodeName=" not in text))
def test_no_reason_changes_a_nodes_state(reason):
    (node,) = state.parse_nodes(f"NodeName=a CPUEfctv=2 State=MIXED+DRAIN Reason={reason} State=IDLE CPUEfctv=9\n")
    assert (node.states, node.cpus) == ({"MIXED", "DRAIN"}, 2)


@given(st.integers(0, 10**9))
def test_cpus_read_back(milli):
    assert amount(cpu_text(Fraction(milli, 1000))) == amount(f"{milli}m") == amount(f"{milli}e-3")


@given(st.tuples(*[st.integers(0, 10**9 - 1)] * 3), st.sampled_from(["{}", "v{}", "slurm-{}-rc.1", "{}+k3s1"]))
def test_a_version_reads_back(numbers, form):
    assert Version.find(form.format(Version(*numbers))) == numbers
    image = f"r:5000/a:{Version(*numbers)}"
    assert ":".join(image_values(image).values()) == image


@settings(max_examples=150)
@given(mutations('Nodes=a,b Default=YES AllowGroups="x y" MaxTime={{ .Values.t }} # note', TEXTS))
def test_a_partition_is_converted_or_refused(text):
    conversion = converted({"compute.partitions.batch": text})
    assert "batch" in conversion.values.get("partitions", {}) or ids(conversion, "blocker")


@given(
    st.dictionaries(st.sampled_from(["Nodes", "MaxTime", "QOS"]), st.text("ab1,-=:[]", min_size=1), min_size=1),
    st.sampled_from([" ", "\t ", " \\\n", "\n", "\r\n", " # note\n"]),
)
def test_a_partitions_settings_read_back(config, gap):
    text = gap.join(f"{name}={value}" for name, value in config.items())
    assert converted({"compute.partitions.batch": text}).values["partitions"]["batch"]["config"] == config


CHART = archives.tar({"c/Chart.yaml": b"name: c\nversion: 1.0.0\n", "c/templates/a.yaml": b"{{ lookup }}"})[:2560]


@settings(max_examples=200)
@given(
    mutations(gzip.compress(CHART, mtime=0), BYTES)
    | mutations(CHART, BYTES).map(gzip.compress)
    | JSON.map(
        lambda name: gzip.compress(archives.tar({"c/Chart.yaml": json.dumps({"name": name, "version": name}).encode()}))
    )
)
def test_a_chart_is_read_or_refused(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "chart.tgz").write_bytes(content)
    with suppress(Failure):
        package = chart_package.inspect(path, "chart")
        assert {type(package.name), type(package.version)} == {str}


@pytest.mark.parametrize(
    ("template", "asks"),
    [
        (b'{{- $a := (lookup "v1" "Secret") }}', True),
        (b'{{ if eq "{{" "l" |\n lookup }}', True),
        (b"{{ .Values.a }} lookup {{ .Values.nslookup }}", False),
    ],
)
def test_a_lookup_is_seen_only_in_an_action(tmp_path, template, asks):
    (tmp_path / "Chart.yaml").write_text("name: c\nversion: 1.0.0\n")
    (tmp_path / "a.yaml").write_bytes(template)
    assert chart_package.inspect(tmp_path, "chart").looks_up == asks


@pytest.mark.parametrize("lock", [archives.KEY, MasterKey("none")], ids=lambda each: each.kind)
def test_a_damaged_backup_is_refused_or_gives_what_was_stored(tmp_path, lock):
    archives.write(store := Folder(str(tmp_path), "hpc"), lock=lock)
    files = {path: path.read_bytes() for path in sorted((tmp_path / "hpc" / archives.FIRST).iterdir())}

    @settings(max_examples=150)
    @given(st.sampled_from(list(files)), st.data())
    def holds(path, data):
        path.write_bytes(data.draw(mutations(files[path], BYTES)))
        with suppress(Failure):
            assert archives.read(store, lock=lock).items() <= archives.PARTS.items()
        path.write_bytes(files[path])

    holds()


@settings(max_examples=60)
@given(JSON | st.fixed_dictionaries({"keys": JSON, "passwords": st.just([])}))
def test_a_backups_contents_are_objects_or_refused(tmp_path_factory, contents):
    store = Folder(str(tmp_path_factory.mktemp("store")), "hpc")
    archives.write(store, parts={**archives.PARTS, CONTENTS: json.dumps(contents).encode(), "database.sql": b""})
    with suppress(Failure):
        keys, _ = open_archive(store, archives.FIRST, archives.KEY, print).secrets()
        assert all(each["metadata"]["name"] for each in keys)
