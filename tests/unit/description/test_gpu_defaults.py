"""Jobs are confined to their GPUs, and a group without GPUs offers none."""

from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import dig, merge
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.pod_spec import may_have_gpus
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import ReleaseRecord
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from tests.support.adoption import PLUGIN, adopted, files_of
from tests.support.clusters import SLINKY, checked, desired
from tests.support.modules import obj
from tests.support.sunk import EIGHT, SEVEN, SIX, Listed, sunk

CPU, GPU = {"name": "cpu", "count": 2}, {"name": "h100", "count": 1, "gpus": 8}
MIXED = {**SLINKY, "nodes": [CPU, GPU]}
CPU_OFF = "NodeName=cpu-[0-65535] AutoDetect=off\n"


def values(variables):
    return desired(variables).files["values.yaml"]


def warned(variables):
    return [each.reason for each in checked(variables)[1] if each.id == "gpus-not-confined"]


@pytest.mark.parametrize("version", ["1.1.2", "1.2.1"])
def test_slinky_confines_jobs_and_detects_gpus_only_where_there_are_some(version):
    files = values({**MIXED, "version": version})["configFiles"]
    assert "\nConstrainDevices=yes\n" in files["cgroup.conf"]
    assert files["gres.conf"] == f"AutoDetect=nvidia\n{CPU_OFF}"
    assert values({**SLINKY, "version": version})["configFiles"] == {"gres.conf": "AutoDetect=off\n"}
    assert warned({**MIXED, "version": version}) == []


def test_scaling_a_group_changes_nothing_of_slurmctld():
    before, after = values(MIXED), values({**MIXED, "nodes": [{**CPU, "count": 900}, GPU]})
    assert (after["configFiles"], after["controller"]) == (before["configFiles"], before["controller"])


@pytest.mark.parametrize("version", [SIX, SEVEN, EIGHT])
@pytest.mark.parametrize("group", [GPU, {**CPU, "definitions": ["h100"]}])
def test_sunk_confines_jobs(version, group):
    assert values(sunk(version, nodes=[group]))["slurmConfig"]["cgroupConfig"]["ConstrainDevices"] == "yes"


@pytest.mark.parametrize(
    "entry",
    [
        {"extraConfMap": {"Gres": "shard:8,gpu:2"}},
        {"slurmd": {"resources": {"limits": {"nvidia.com/mig-1g.10gb": 7}}}},
        {"slurmd": {"resources": {"claims": [{"name": "accelerators"}]}}},
    ],
)
def test_gpus_that_the_overrides_give_are_still_detected(entry):
    nodes = [CPU, {"name": "mig", "count": 1, "features": ["gpu"]}]
    files = values({**SLINKY, "version": "1.1.2", "nodes": nodes, "overrides": {"nodesets": {"mig": entry}}})
    assert files["configFiles"]["gres.conf"] == f"AutoDetect=nvidia\n{CPU_OFF}"
    assert "ConstrainDevices=yes" in files["configFiles"]["cgroup.conf"]


@pytest.mark.parametrize(
    "overrides",
    [{"configFiles": {"gres.conf": "AutoDetect=nvml\n"}}, {"nodesets": {"cpu": {"podSpec": {"hostNetwork": True}}}}],
)
def test_where_our_gres_conf_cannot_reach_a_node_its_line_says_no_gpus(overrides):
    node_sets = values({**MIXED, "overrides": overrides})["nodesets"]
    assert [dig(each, "extraConfMap", "Gres") for each in node_sets.values()] == ["gpu:0", "gpu:8"]
    assert "extraConfMap" not in values(MIXED)["nodesets"]["cpu"]


def test_going_without_is_warned_of_unless_it_is_said_outright():
    for change, lacking in (
        ({"overrides": {"configFiles": {"cgroup.conf": "CgroupPlugin=cgroup/v2\n"}}}, "ConstrainDevices"),
        ({"slurm_conf": {"TaskPlugin": "task/affinity"}}, "task/cgroup"),
        ({"cgroup_conf": {"CgroupPlugin": "disabled"}}, "CgroupPlugin"),
    ):
        (reason,) = warned({**MIXED, **change})
        assert lacking in reason
    assert warned({**MIXED, "cgroup_conf": {"constraindevices": False}}) == []


def reviewed(variables, running):
    description, _ = checked(variables)
    record = ReleaseRecord("hpc", description.namespace, 1, "deployed", "slurm", variables["version"], values=running)
    controller = obj("Controller", "hpc", "slurm", "slinky.slurm.net/v1beta1", spec={"clusterName": "hpc"})
    live, platform = Listed([controller], [replace(record, baseline=(controller,))]), PLATFORMS[description.platform]
    return [each.id for each in platform.review(description, desired(variables), live) if each.id.startswith("gpu")]


def test_the_plan_says_when_a_running_cluster_gets_the_defaults():
    older = {**values(MIXED), "configFiles": {"gres.conf": "AutoDetect=nvidia\n"}}
    assert reviewed(MIXED, older) == ["gpus-now-confined", "gpu-detection-off"]
    assert reviewed(MIXED, values(MIXED)) == []
    for version, said, ids in ((SEVEN, {}, 1), (EIGHT, {}, 0), (EIGHT, {"ConstrainDevices": "no"}, 1)):
        variables = sunk(version, nodes=[GPU])
        assert len(reviewed(variables, {**values(variables), "slurmConfig": {"cgroupConfig": said}})) == ids


@pytest.mark.parametrize("gres", ["AutoDetect=nvidia\n", "Name=gpu File=/dev/nvidia[0-3]\n", None])
def test_an_adopted_cluster_keeps_its_files_and_its_nodes_lines(gres):
    running = merge(PLUGIN, {"nodesets": {"cpu": {"enabled": True}}})
    running["configFiles"] = {"gres.conf": gres} if gres else {}
    variables, _ = adopted(running)
    again = files_of(variables)["values.yaml"]
    assert again.get("configFiles", {}) == running["configFiles"]
    assert "extraConfMap" not in again["nodesets"]["cpu"]
    assert len(warned(variables)) == 1


def test_an_inventory_of_adopts_first_format_gives_what_it_gave():
    earlier = {"adopted": {"version": "1.2.1"}}
    assert values({**MIXED, **earlier})["configFiles"] == {"gres.conf": "AutoDetect=nvidia\n"}
    assert "configFiles" not in values({**SLINKY, **earlier})
    assert "cgroupConfig" not in dig(values(sunk(SEVEN, nodes=[GPU], **earlier)), "slurmConfig", default={})


def test_which_resources_may_be_gpus():
    assert may_have_gpus({"limits": {"sunk.coreweave.com/accelerator": "8"}})
    assert not may_have_gpus({"limits": {"cpu": "2", "rdma/ib": "1", "nvidia.com/gpu": 0}})


@pytest.mark.parametrize("version", [SEVEN, EIGHT])
def test_sunk_warns_too_when_a_setting_takes_confinement_away(version):
    def warned(gpus, **conf):
        variables = {**sunk(version), "nodes": [{"name": "a", "count": 1, "gpus": gpus}], "slurm_conf": conf}
        return "gpus-not-confined" in {each.id for each in checked(variables)[1]}

    assert warned(8, TaskPlugin="task/affinity", TaskPluginParam="Cores")
    assert not warned(0, TaskPlugin="task/affinity", TaskPluginParam="Cores")
    assert not warned(8)
