from ..plugin_utils.action import ControllerAction, action_for

ActionModule = action_for("wave_info", ControllerAction)
