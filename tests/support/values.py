"""Shorthand for the tests of values conversion."""

import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.helm_values import read
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import leaves, merge
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.convert import convert
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.files.documents import (
    convert_documents,
)
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.options import Options
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.sunk.conversion.paths import ABSENT, lookup

PUBLISHED = {
    "base": ["base-slurm-values.yaml"],
    "gke": ["base-slurm-values.yaml", "gke-slurm-values.yaml"],
    "authentik": ["base-slurm-values.yaml", "authentik-sssd-overlay.yaml"],
    "openldap": ["base-slurm-values.yaml", "openldap-nsscache-overlay.yaml"],
}


def nested(flat):
    """Values from a map of dotted keys, or from the same as YAML text."""
    values = {}
    for key, value in (yaml.safe_load(f"{{{flat}}}") if isinstance(flat, str) else flat).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        values = merge(values, value)
    return values


def converted(flat, **options):
    return convert(nested(flat), Options(**options))


def migrated(*texts, **options):
    """The conversion and the text that it writes."""
    return convert_documents(
        [read(f"file{index}.yaml", text) for index, text in enumerate(texts, 1)], Options(**options)
    )


def found(conversion, id):
    return [finding for finding in conversion.findings if finding.id == id]


def ids(conversion, severity):
    return {finding.id for finding in conversion.findings if finding.severity == severity}


def assert_holds(values, expected):
    """`expected` is YAML that maps dotted keys to their exact values; GONE is no such key."""
    for key, value in yaml.safe_load(f"{{{expected}}}").items():
        actual = lookup(values, key)
        assert (type(actual), actual) == ((object, ABSENT) if value == "GONE" else (type(value), value)), key


def assert_accounted(before, conversion):
    """Each input leaf has one entry, and the result bears it out."""
    inputs = dict(leaves(before))
    assert [entry.path for entry in conversion.ledger] == list(inputs)
    for entry in conversion.ledger:
        at_targets = [lookup(conversion.values, target) for target in entry.targets]
        if entry.fate == "removed":
            assert entry.why, entry
            if entry.why == "Another setting prevails.":
                assert found(conversion, "settings-disagree"), entry
        elif entry.fate == "converted":
            assert at_targets, entry
            assert ABSENT not in at_targets, entry
        else:
            assert at_targets, entry
            assert all(value == inputs[entry.path] for value in at_targets), entry
            assert (entry.path in entry.targets) == (entry.fate == "kept"), entry
