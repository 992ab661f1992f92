"""What holds for any values."""

import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.helm_values import read
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.convert import convert
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.files.layout import Layout
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.files.writer import write
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.options import Options
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.rules.known import (
    ONLY_IN_8,
    SECTIONS,
)
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.rules.tables import (
    NOW_LISTS,
    SLURM_CHART,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.values import assert_accounted, found, migrated, nested

OLD_KEYS = sorted({key.replace("*", "a") for row in SLURM_CHART for key in row.keys} | {*NOW_LISTS})
ANY_KEYS = sorted({*OLD_KEYS, *ONLY_IN_8, "compute.s6", "login.s6", *(key.replace("*", "a") for key in SECTIONS)})

words = st.sampled_from(["a", "b", "name", "{{ a }}", "yes", "1", "a: b # c", "two\nlines\n"])
scalars = st.one_of(st.none(), st.booleans(), st.integers(0, 3), words, st.just(""))
anything = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2), max_leaves=4
)
maps = st.dictionaries(words, words, max_size=2)
named = st.lists(st.fixed_dictionaries({"name": words, "more": words}), max_size=2)
service = st.fixed_dictionaries(
    {"type": st.just("oneshot"), "script": words}, optional={"dependencies": st.just(["a"])}
)
directory = {"enabled": True, "ldapUri": "ldap://a", "user": {"searchBase": "dc=a", "bindDn": "cn=a"}}

# By the last part of a key.
FITTING = {
    **dict.fromkeys(["labels", "annotations", "hooksAPI", "resources", "image", "metadata"], maps),
    **dict.fromkeys(["volumes", "volumeMounts", "tolerations", "imagePullSecrets"], named),
    **dict.fromkeys(["enabled"], st.just(True)),
    "affinity": st.none() | maps,
    "config": st.dictionaries(st.just("MaxTime"), st.integers(0, 3)),
    "cronJobSchedule": st.sampled_from(["* * * * *", "@daily"]),
    "partitions": st.dictionaries(st.sampled_from(["a", "all"]), st.sampled_from([None, "Nodes=a MaxTime=1"])),
    "partitionBaseConfig": st.just("State=UP"),
    "s6": st.dictionaries(words, service | st.none(), max_size=2),
    "definitions": st.sampled_from([["cu128"], ["a", "epyc"]]),
    "default": st.dictionaries(words, scalars | st.lists(words, max_size=2), max_size=3),
    "directories": st.just([directory]),
    **dict.fromkeys(["mysql", "migration", "external", "slurm-login", "sssdContainer", "nodeSelector"], st.none()),
    **dict.fromkeys(["directoryService", "useExistingSecret"], st.none()),
}
SOUND_KEYS = [
    *(key for key in OLD_KEYS if key != "accounting.externalDB.enabled"),
    *("compute.s6", "login.s6", "compute.volumes", "compute.labels", "controller.volumes", "imagePullSecrets"),
    *("compute.nodes.a.definitions", "compute.nodes.a.enabled", "nsscache.nsscacheConfig.default", "unknown.key"),
    *("scheduler.enabled", "directoryService.directories", "slurmConfig.Prolog"),
]
options = st.builds(
    Options,
    target=st.sampled_from(["8.0.0", "8.3.0"]),
    keep_behaviour=st.booleans(),
    login_groups=st.sampled_from([(), ("users",)]),
    chart=st.just("slurm"),
)


@st.composite
def sound_values(draw):
    keys = draw(st.lists(st.sampled_from(SOUND_KEYS), min_size=5, max_size=40, unique=True))
    return nested({key: draw(FITTING.get(key.rsplit(".", 1)[-1], words)) for key in keys})


@settings(max_examples=150)
@given(sound_values(), options)
def test_conversion_is_idempotent_and_accounts_for_every_leaf(values, options):
    once = convert(values, options)
    assert not once.blocked, once.findings
    assert_accounted(values, once)
    twice = convert(once.values, options)
    assert twice.values == once.values
    assert not found(twice, "leftover-key")
    assert not found(twice, "leftover-shape")


@settings(max_examples=60)
@given(sound_values())
def test_the_text_holds_the_values_and_every_comment(values):
    source = write(values, Layout())
    places = [place for starts in read("in", source).starts.values() for place in starts]
    above = {place: [f"# above {number}."] for number, place in enumerate(places)}
    beside = {place: [f"# beside {number}."] for number, place in enumerate(places)}
    conversion, text = migrated(write(values, Layout(above=above, beside=beside)), chart="slurm")
    assert read("out", text).values == yaml.safe_load(text) == conversion.values
    assert [comment for (comment,) in (*above.values(), *beside.values()) if text.count(comment) != 1] == []
    assert migrated(text)[1] == text


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(ANY_KEYS), anything, min_size=1, max_size=12), st.sampled_from(["7", "8"]))
def test_any_values_give_a_result_or_a_blocker(flat, major):
    values = nested(flat)
    conversion = convert(values, Options(major=major, chart="slurm"))
    if not conversion.blocked:
        assert_accounted(values, conversion)


@settings(max_examples=150)
@given(st.dictionaries(st.text(max_size=6), st.text() | st.text("\n #:-|01y.e_'\"", max_size=6), max_size=3))
@example({"\xa0": "a:\xa0b"})
def test_any_text_is_written_as_text(values):
    comments = {(name,): ["", "# c"] for name in values}
    assert read("out", write(values, Layout(above=comments))).values == values
