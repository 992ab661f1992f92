"""The names that the plan feature still imports."""

from types import SimpleNamespace
from typing import Any

from ..._cluster.clients import Clients
from ..._config.description.cluster import Description
from ..._engine.runner import preview
from .operation import plan_migration
from .planning import MigrationPlan, find_migration

Route = MigrationPlan
find_route = find_migration


def plan_route(clients: Clients, description: Description, route: MigrationPlan) -> Any:
    planned = plan_migration(clients, description, route)
    legs = [
        (phase, SimpleNamespace(**vars(plan), way_back=plan.rollback, one_way=plan.irreversible))
        for phase, plan in planned.phases
    ]
    return SimpleNamespace(legs=legs, whole=preview(planned.operation()).plan, lines=planned.lines)
