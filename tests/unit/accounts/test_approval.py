"""A run that is held to a plan prunes nothing that the plan did not."""

from dataclasses import replace
from types import SimpleNamespace

from ansible_collections.slipway.slurm.plugins.module_utils._config.accounts.state import INITIAL_STATE, LiveAccounts
from ansible_collections.slipway.slurm.plugins.module_utils._config.accounts.wanted import wanted_state
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import blockers
from ansible_collections.slipway.slurm.plugins.module_utils._engine.approval import fingerprint
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Step
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import preview
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts import operation
from ansible_collections.slipway.slurm.plugins.module_utils._features.accounts.members import DirectoryMembers

from tests.support.clusters import SLINKY, checked


def described(*accounts):
    section = {"accounts": list(accounts), "prune": True, "enforce": False}
    return checked({**SLINKY, "database": {"backend": "mariadb"}, "accounts": section})[0]


def planned(description, *running):
    site = LiveAccounts(
        "lab", INITIAL_STATE.overlaid(wanted_state(described(*running).accounts, {})[0]), accounting=True
    )
    wanted = wanted_state(description.accounts, {})[0]
    steps = [
        Step("write", plan=operation.plan_accounts(description, site, wanted, DirectoryMembers()), journaled=False)
    ]
    no_journal = SimpleNamespace(kube=SimpleNamespace(get=lambda ref: None))
    return preview(replace(operation.accounts(no_journal, description), steps=lambda start: steps)).plan


def test_an_account_made_since_the_plan_stops_the_pruning():
    description = described("physics")
    gone = operation.deletions(planned(description, "physics", "old").changes)
    assert [each.ref.name for each in gone] == ["old"]
    held = replace(description, approved_plan=fingerprint(description, gone))
    assert blockers(planned(held, "physics", "old").findings) == blockers(planned(held, "physics").findings) == []
    (refusal,) = blockers(planned(held, "physics", "old", "new").findings)
    assert refusal.id == "plan-differs" and "new" in refusal.reason
