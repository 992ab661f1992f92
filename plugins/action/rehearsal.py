"""Runs the rehearsal module inside the controller, whatever the connection: that is where the sandbox will be."""

from ..plugin_utils.action import ControllerAction, action_for

ActionModule = action_for("rehearsal", ControllerAction)
