"""Runs the migrate_values module inside the controller, whatever the connection: that is where the files are."""

from typing import Any

from ..plugin_utils.action import TaskAction


class ActionModule(TaskAction):
    module = "migrate_values"

    _supports_async = False

    def _runs_here(self, variables: dict[str, Any]) -> bool:
        return True
