"""Adopting what a description renders gives a description that renders the same."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import merge
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.comparison import without_nulls
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky.chart_defaults import chart_defaults
from hypothesis import Phase, given, settings

from tests.support.adoption import adopted, files_of
from tests.support.descriptions import BY_HELM, NODES, SLINKY, SUNK, SUNK_CLUSTER


def rendered(platform, drawn):
    version, nodes, more = drawn
    return files_of(
        {"platform": platform, "version": version, "name": "slurm", "namespace": "hpc", "nodes": nodes, **more}
    )


def with_chart_defaults(values, version):
    defaults = chart_defaults(Version.find(version))
    merged = without_nulls(merge(defaults, values))
    for section in ("nodeset", "loginset"):
        shared = merged.get(f"{section}Defaults", {})
        merged[f"{section}s"] = {key: merge(shared, each) for key, each in merged.get(f"{section}s", {}).items()}
    return merged


@settings(max_examples=40, phases=[Phase.generate])
@given(SLINKY)
def test_slinky(drawn):
    values = rendered("slinky", drawn)["values.yaml"]
    variables, _ = adopted(values, drawn[0])
    again = files_of(variables)["values.yaml"]
    assert with_chart_defaults(again, drawn[0]) == with_chart_defaults(values, drawn[0])
    assert [(each["name"], each["count"]) for each in variables["nodes"]] == [
        (each["name"], each["count"]) for each in drawn[1]
    ]


@settings(max_examples=40, phases=[Phase.generate])
@given(SUNK)
def test_sunk(drawn):
    values = rendered("sunk", drawn)["values.yaml"]
    variables, _ = adopted(values, drawn[0], "sunk")
    assert files_of(variables)["values.yaml"] == values


@settings(max_examples=15, phases=[Phase.generate])
@given(SUNK_CLUSTER)
def test_sunk_cluster(drawn):
    manifest = rendered("sunkcluster", drawn)["manifest.yaml"]
    variables, _ = adopted({}, drawn[0], "sunkcluster", objects=[manifest])
    assert files_of(variables)["manifest.yaml"] == manifest
    assert variables.get("overrides") == drawn[2].get("overrides")


@pytest.mark.parametrize(("platform", "version"), [("slinky", "1.2.1"), ("sunk", "7.6.1"), ("sunk", "8.3.0")])
def test_what_settings_can_say_comes_back_as_settings(platform, version):
    nodes = [{"name": "a", "count": 1, **{key: options[-1] for key, options in NODES.items()}}]
    more = {key: options[0] for key, options in BY_HELM.items()}
    variables, _ = adopted(rendered(platform, (version, nodes, more))["values.yaml"], version, platform)
    assert "overrides" not in variables
    assert variables["nodes"] == [{**nodes[0], "conf": {"Weight": "5"}}]
