"""The leg to the next major release that an ordinary upgrade can make."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace

from ..._cluster.description import accept
from ..._config.description.cluster import Description
from ..._core.findings import Failure, Finding, Id, blocker, blockers
from ..._engine.journal import Journal
from ..upgrade import staging
from ..upgrade.operation import Upgraded, carry_out
from ..upgrade.planning import UpgradePlan, plan_upgrade
from .phase import Leg, LegPlan, Outcome, Passage


class UpgradeLeg(Leg):
    def needed(self, before: Description, after: Description) -> bool:
        return before.version != after.version

    def plan(self, passage: Passage) -> LegPlan:
        whole = _planned(passage).whole
        return LegPlan(
            f"{passage.before.version} to {passage.after.version}",
            "slurmdbd and slurmctld restart, and slurmdbd converts its database. Jobs keep running, and each worker"
            " is replaced once it is idle.",
            "Only a restore of the backup from before it leads back, since Slurm converts its data for good.",
            whole.changes,
            _reworded(whole.findings),
            one_way=True,
        )

    def run(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        planned, result = _planned(passage), Upgraded()
        accept(passage.after, _reworded(planned.findings))
        try:
            carry_out(planned, journal, time.monotonic() + passage.after.upgrade.deadline, result)
        except Failure as failure:
            raise Failure(*_reworded(failure.findings)) from None
        finally:
            outcome.backup, outcome.facts["requeued"] = result.backup, result.requeued
            outcome.changes += result.plan.changes
            outcome.findings += _reworded(result.findings)
        if blockers(result.findings):
            raise Failure(*_reworded(result.findings))

    def check_back(self, passage: Passage) -> list[Finding]:
        done = passage.done or {}
        if staging.ORIGIN not in done:
            return []
        name = done.get(staging.BACKUP) or "NAME"
        fix = (
            f"Finish the leg. Or describe {passage.before.version}, and run the restore playbook with"
            f" -e slipway_restore_from={name}."
        )
        return [blocker(Id.ONE_WAY, "slipway_version", "Only a restore leads back from this leg.", fix)]

    def back(self, passage: Passage, journal: Journal, outcome: Outcome) -> None:
        """What `check_back` lets pass has changed nothing."""


def _planned(passage: Passage) -> UpgradePlan:
    """The route verifies the cluster, and has looked for other operations."""
    after = replace(passage.after, upgrade=replace(passage.after.upgrade, verify=False))
    planned = plan_upgrade(passage.observe(after), passage.done)
    return replace(planned, findings=tuple(each for each in planned.findings if each.id != Id.OPERATION_UNFINISHED))


def _reworded(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(replace(each, fix=each.fix.replace("upgrade playbook", "migrate playbook")) for each in findings)
