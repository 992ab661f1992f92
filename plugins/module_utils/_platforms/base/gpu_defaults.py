"""Findings about the defaults for GPUs: when they reach a running cluster, and when they are taken away."""

from collections.abc import Iterator

from ..._core.findings import Finding, Id, note, warning
from ..._slurm.conf.syntax import Configuration, Place
from ..._slurm.conf.values import is_yes


def confines(configuration: Configuration) -> bool:
    return is_yes(configuration.values(Place.CGROUP).get("constraindevices", ""))


def now_confined(perhaps_already: bool = False) -> Finding:
    reason = (
        f"ConstrainDevices is turned on{', if the chart did not have it on' if perhaps_already else ''}. From then on a"
        " step can open only the GPUs that it asked Slurm for, in running jobs too."
    )
    fix = "Have users ask for their GPUs, or set ConstrainDevices to false in slipway_cgroup_conf."
    return warning(Id.GPUS_NOW_CONFINED, "slipway_cgroup_conf.ConstrainDevices", reason, fix)


def review(before: Configuration, after: Configuration) -> Iterator[Finding]:
    """What changed GPU defaults do to a running cluster, on a platform that leaves them off unless it is told."""
    if confines(after) and not confines(before):
        yield now_confined()
    if _detection_off(after) and not _detection_off(before):
        reason = (
            "gres.conf turns GPU detection off for groups without GPUs, whose nodes would offer those of their hosts"
            " on Slurm 26.05. A node that has offered some is registered anew once it is idle."
        )
        yield warning(Id.GPU_DETECTION_OFF, "slipway_nodes", reason, "Set gpus on each group that should have them.")


def unconfined(configuration: Configuration) -> Iterator[Finding]:
    """The finding for a cluster with GPUs whose jobs are not confined, unless it asks for that outright."""
    cgroup = configuration.values(Place.CGROUP)
    # Where the platform's own values are not certain, a key that is not given is taken to confine.
    devices, plugins = ("", "") if configuration.exact else ("yes", "task/cgroup")
    needs = {
        "ConstrainDevices in cgroup.conf": is_yes(cgroup.get("constraindevices", devices)),
        "a CgroupPlugin": cgroup.get("cgroupplugin") != "disabled",
        "task/cgroup in TaskPlugin": "cgroup" in configuration.values(Place.SLURM).get("taskplugin", plugins),
    }
    declined = "constraindevices" in cgroup and not confines(configuration)
    if configuration.has_gpus and not declined and (lacking := [need for need, met in needs.items() if not met]):
        reason = f"A job can open GPUs that Slurm gave to another, as the cluster lacks {' and '.join(lacking)}."
        fix = (
            "Remove what takes the default away, in the settings, slipway_overrides or slipway_adopted. If this is"
            " meant, set ConstrainDevices to false."
        )
        # Turning cgroups off is a choice of its own, so what follows from it is only noted.
        finding = note if cgroup.get("cgroupplugin") == "disabled" else warning
        yield finding(Id.GPUS_NOT_CONFINED, "slipway_cgroup_conf", reason, fix)


def _detection_off(configuration: Configuration) -> bool:
    lines = (each for each in configuration.settings if each.place is Place.GRES)
    return any((each.key.lower(), each.value.lower()) == ("autodetect", "off") for each in lines)
