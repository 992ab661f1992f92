"""An adopted description is one to live with: a changed setting takes effect, and restarts what it must."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change, Impact
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import leaves, merge
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from tests.support.adoption import BY_HAND, PLUGIN, SECOND_KEY, adopted, files_of
from tests.support.clusters import PUBLIC_KEY, checked, refusals
from tests.support.modules import obj


def values(variables, **changes):
    return files_of(merge(variables, changes))["values.yaml"]


def stamped(tree):
    return [".".join(path[:-3]) for path, _ in leaves(tree) if path[-1].startswith("slipway.slurm/")]


def test_the_plugins_values_are_all_settings():
    variables, _ = adopted(PLUGIN, release="terra-slurm")
    assert {key: each for key, each in variables.items() if key != "adopted"} == {
        "platform": "slinky",
        "version": "1.2.1",
        "name": "slurm",
        "namespace": "hpc",
        "release": "terra-slurm",
        "operator": {"manage": False},
        "keys": {"slurm_secret": {"name": "slurm-auth-slurm"}, "jwt_secret": {"name": "slurm-auth-jwt"}},
        "nodes": [{"name": "slinky", "count": 2, "cpu": "2", "memory": "4Gi", "gpus": 4}],
        "partitions": [{"name": "all", "default": True}],
        "storage": {"state": {"size": "4Gi", "storage_class": "fast"}, "home": {"claim": "homes"}},
        "slurm_conf": {"ClusterName": "hpc_slurm"},
        "identity": {"sssd_secret": {"name": "directory"}, "ca_secret": {"name": "ca"}},
        "database": {"backend": "external", "host": "mariadb", "password_secret": {"name": "db", "key": "password"}},
        "login": {"root_keys": [PUBLIC_KEY]},
    }
    assert variables["adopted"]["secrets"] == ["slurm-auth-slurm", "slurm-auth-jwt"]


@pytest.mark.parametrize("kept", [[PUBLIC_KEY], []])
def test_a_revoked_root_key_restarts_the_login_pods_and_no_other(kept):
    variables, _ = adopted(BY_HAND)
    assert variables["login"]["root_keys"] == [PUBLIC_KEY, SECOND_KEY]
    assert stamped(values(variables)) == []
    revoked = values(variables, login={"root_keys": kept})
    assert stamped(revoked) == ["loginsets.slinky"]
    assert SECOND_KEY not in str(revoked)


def test_a_number_keeps_its_spelling_only_until_the_setting_changes():
    variables, _ = adopted(BY_HAND)
    assert (
        values(variables)["nodesets"]["gpu"]["slurmd"]["resources"] == BY_HAND["nodesets"]["gpu"]["slurmd"]["resources"]
    )
    larger = values(variables, nodes=[{**variables["nodes"][0], "cpu": 16}])
    assert larger["nodesets"]["gpu"]["slurmd"]["resources"]["limits"]["cpu"] == "16"


def test_a_setting_that_would_be_left_out_is_refused():
    variables, _ = adopted({}, "1.1.2")
    asked = merge(variables, {"slurm_conf": {"ReturnToService": 2}, "nodes": [{**variables["nodes"][0], "cpu": 2}]})
    paths = ["slipway_slurm_conf.ReturnToService", "slipway_nodes[0].cpu"]
    assert refusals(asked) == [("conflicting-settings", path) for path in paths]


def test_leaving_operator_1_1_brings_the_settings_that_it_supplied_and_no_limits():
    variables, _ = adopted({}, "1.1.2")
    assert "extraConfMap" not in values(variables)["controller"]
    upgraded = values(variables, version="1.2.1")
    assert upgraded["controller"]["extraConfMap"]["ReturnToService"] == "2"
    assert "resources" not in upgraded["nodesets"]["slinky"]["slurmd"]


def test_a_group_that_was_scaled_by_hand_keeps_its_size():
    scaled = obj("NodeSet", "slurm-worker-gpu", "hpc", "slinky.slurm.net/v1beta1", spec={"replicas": 7})
    variables, _ = adopted(BY_HAND, objects=[scaled])
    assert values(variables)["nodesets"]["gpu"]["replicas"] == 7


def test_a_misspelt_key_and_an_override_that_hides_a_setting_are_named():
    said = {each.id: f"{each.path} {each.reason}" for each in adopted(BY_HAND)[1]}
    assert "slipway_overrides.controller.replicsa" in said["value-ignored"]
    assert "slipway_overrides.controller.slurmctld.resources.limits.memory" in said["overrides-hide-settings"]


@pytest.mark.parametrize(
    ("spec", "impact"), [({"clusterName": "a"}, Impact.NONE), ({"extraConf": "A=1"}, Impact.RESTARTS)]
)
def test_a_daemon_without_a_stamp_is_judged_by_its_spec(spec, impact):
    before, after = (obj("Controller", "slurm", "hpc", spec=each) for each in ({}, spec))
    description, _ = checked(adopted({})[0])
    assert PLATFORMS["slinky"].impact(description, Change(Action.UPDATE, Ref.of(before), before, after))[0] is impact
