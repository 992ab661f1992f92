"""Runs the report module inside the controller, whatever the connection: the host may be the one that failed."""

from typing import Any

from ..plugin_utils.action import TaskAction


class ActionModule(TaskAction):
    module = "report"

    _requires_connection = False
    _supports_async = False

    def _runs_here(self, variables: dict[str, Any]) -> bool:
        return True

    def _show(self, text: str) -> None:
        """Without the host's name, since the table is the whole fleet's."""
        super()._show(text.partition(": ")[2])
