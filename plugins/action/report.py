"""Runs the report module inside the controller, whatever the connection: the host may be the one that failed."""

from ..plugin_utils.action import ControllerAction


class ActionModule(ControllerAction):
    module = "report"

    def _show(self, text: str) -> None:
        """Shows the text without the host's name, since the table is the whole fleet's."""
        super()._show(text.partition(": ")[2])
