"""Upgrading a SunkCluster: one change of its version fields, after which the operator rolls one node at a time."""

from functools import partial

from ..._config.description.cluster import Description
from ..._core.clock import Stopwatch
from ..._core.objects import Object
from ..._core.tree import dig
from ..._core.version import Version
from ..base.interface import Live
from ..base.upgrade import UpgradeStrategy
from ..base.version_changes import ImageChange, ImageRole, VersionChanges
from ..coreweave import rolling
from ..coreweave.reaction import unseen
from . import shapes

_FIELDS = ("slurmVersion", "ubuntuVersion", "cudaVersion")


def upgrade_strategy(description: Description, wanted: Object, live: Live) -> UpgradeStrategy:
    spec = dig(live.get(shapes.ref(description)), "spec", default={})
    running = Version.find(spec.get("sunkVersion", ""))
    before = {field: spec[field] for field in _FIELDS if field in spec}
    after = {**before, **{field: wanted[field] for field in _FIELDS if field in wanted}}
    # The operator cannot go back to an earlier Slurm build.
    pin = before if before.get("slurmVersion") == after["slurmVersion"] else {}
    images = tuple(
        ImageChange(tier, tier.value, _image(tier, before), _image(tier, after), pin)
        for tier in (ImageRole.ACCOUNTING, ImageRole.CONTROLLER, ImageRole.WORKERS)
    )
    version = str(running) if running and running != description.version else ""
    return UpgradeStrategy(
        VersionChanges(version, "", images, tuple(ImageRole)),
        rolling.rollout(),
        chosen=rolling.chosen,
        # Ready may be False for as long as a job runs on a node.
        while_rolling={shapes.KIND: partial(unseen, Stopwatch())},
    )


def _image(tier: ImageRole, fields: Object) -> str:
    cuda = fields.get("cudaVersion", "").replace(".", "")
    name = f"slurmd-cw-cu{cuda}" if tier is ImageRole.WORKERS else "controller"
    return f"{name}:{fields.get('slurmVersion')}-ubuntu{fields.get('ubuntuVersion')}"
