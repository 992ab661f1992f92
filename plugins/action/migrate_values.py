"""Runs the migrate_values module inside the controller, whatever the connection: that is where the files are."""

from ..plugin_utils.action import ControllerAction, action_for

ActionModule = action_for("migrate_values", ControllerAction)
