"""The user's own tasks around the stages of `site`."""

from dataclasses import dataclass

from ..schema.core import setting
from ..schema.scalars import TEXT


@dataclass(frozen=True, kw_only=True)
class Hooks:
    before_site: str | None = setting(TEXT, "Runs when the cluster's turn begins, before Kubernetes is asked.", None)
    before_create: str | None = setting(TEXT, "Runs before `create`, whether or not that will change anything.", None)
    after_create: str | None = setting(TEXT, "Runs after it.", None)
    before_upgrade: str | None = setting(TEXT, "Runs before an upgrade.", None)
    after_upgrade: str | None = setting(TEXT, "Runs after it.", None)
    before_migrate: str | None = setting(TEXT, "Runs before a migration.", None)
    after_migrate: str | None = setting(TEXT, "Runs after it.", None)
    before_accounts: str | None = setting(TEXT, "Runs before Slurm's accounts are converged.", None)
    after_accounts: str | None = setting(TEXT, "Runs after that.", None)
    before_verify: str | None = setting(TEXT, "Runs before the checks.", None)
    after_verify: str | None = setting(TEXT, "Runs when they have passed.", None)
    after_site: str | None = setting(TEXT, "Runs last in a turn that went well.", None)
    on_failure: str | None = setting(TEXT, "Runs when a stage or another hook has failed.", None)
