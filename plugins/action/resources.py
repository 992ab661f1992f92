from ..plugin_utils.action import action_for

ActionModule = action_for("resources")
