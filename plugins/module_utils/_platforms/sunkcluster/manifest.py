"""A description as a SunkCluster's spec. What it leaves out is left to the resource's own defaults."""

from ..._config.description.cluster import Description
from ..._config.description.login import LoginPods
from ..._core.objects import Object
from ..._core.tree import pruned
from ..._slurm.state import over_defaults
from ..base.overrides import Overridden
from ..base.partitions import state_defaults
from ..coreweave import s6, versions
from . import shapes

HOME = {"path": "/mnt/home", "size": "2Ti"}


def spec(description: Description, shape: shapes.Shape) -> Object:
    # A null in the overrides drops a field, as it does in chart values.
    return pruned(overridden(description, shape).values)


def overridden(description: Description, shape: shapes.Shape) -> Overridden:
    images, home = description.images, description.storage.home
    given_home = pruned({"path": home.path and home.path.rstrip("/"), "size": home.size})
    mounts = [{"path": each.path.rstrip("/"), "size": each.size} for each in description.storage.shared]
    tree = {
        "sunkVersion": str(description.version),
        "slurmVersion": versions.slurm_build(description.version, images.slurm_version),
        "cudaVersion": images.cuda_version,
        "ubuntuVersion": images.ubuntu_version,
        "nodes": [
            {
                "name": each.name,
                "instanceType": each.instance_type,
                "count": each.count,
                "controlPlane": each.control_plane,
            }
            for each in description.nodes
        ],
        "storage": {"homeDir": given_home and {**HOME, **given_home}, "additionalMounts": mounts},
        "login": _login(description, shape),
        "s6": s6.listed(description.s6),
        "slurmConfig": over_defaults(state_defaults(description), description.slurm_conf),
        "scheduler": {"enabled": description.scheduler.enabled or None},
        "nvidiaDevicePlugin": {"enabled": description.operator.device_plugin.enabled},
        "certManager": {"enabled": description.operator.cert_manager if shape.cert_manager else None},
    }
    return Overridden(description, description.adopted.values.applied(pruned(tree)))


def _login(description: Description, shape: shapes.Shape) -> Object:
    login = description.login
    users, groups = shapes.access(description)

    def pods(own: LoginPods, annotations: object) -> Object:
        cpu = own.resources.cpu or login.resources.cpu
        resources = {
            "memory": own.resources.memory or login.resources.memory,
            "cpu": int(cpu) if cpu and cpu.isdigit() else cpu,
        }
        return {"resources": resources, "access": {"annotations": annotations if shape.access_by_kind else None}}

    # With no login pods, the groups still say whose names the cluster resolves.
    off = {} if login.enabled else {"userPods": False, "groupPod": False}
    return {
        "groups": [
            pruned({"name": each.name, "userPods": each.user_pods, "groupPod": each.group_pods, **off})
            for each in login.groups
        ],
        "sudoGroups": list(description.identity.sudo_groups),
        "access": {"annotations": None if shape.access_by_kind else users},
        "groupPods": pods(login.group_pods, groups),
        "userPods": pods(login.user_pods, users),
    }
