"""The phase to the next major release that an ordinary upgrade can reach."""

from dataclasses import replace
from typing import Any

from ..._cluster.context import observe
from ..._config.description.cluster import Description
from ..._core.findings import Id, blocker
from ..._engine.operation import Result, Step
from ..upgrade import staging
from ..upgrade.steps import requeued, upgrade_steps
from .phase import OPERATION, Phase, PhaseContext, PhasePlan


class UpgradePhase(Phase):
    def needed(self, before: Description, after: Description) -> bool:
        return before.version != after.version

    def plan(self, context: PhaseContext) -> PhasePlan:
        # The migration verifies the cluster itself.
        after = replace(context.after, upgrade=replace(context.after.upgrade, verify=False))
        return PhasePlan(
            f"{context.before.version} to {after.version}",
            "slurmdbd and slurmctld restart, and slurmdbd converts its database. Jobs keep running, and each worker"
            " is replaced once it is idle.",
            "Only a restore of the backup from before it leads back, since Slurm converts its data for good.",
            upgrade_steps(observe(context.clients, after), context.done, playbook=OPERATION),
            irreversible=True,
        )

    def facts(self, result: Result) -> dict[str, Any]:
        return {"requeued": requeued(result)}

    def rollback_steps(self, context: PhaseContext) -> list[Step]:
        done = context.done or {}
        if staging.VERSIONS not in done:  # It has changed nothing.
            return []
        fix = (
            f"Finish the phase. Or describe {context.before.version}, and run the restore playbook with"
            f" -e slipway_restore_from={done.get(staging.BACKUP) or 'NAME'}."
        )
        return [Step.checks([blocker(Id.ONE_WAY, "slipway_version", "Only a restore undoes this phase.", fix)])]
