"""Runs the release_jobs module inside the controller when the connection is local."""

from ..plugin_utils.action import action_for

ActionModule = action_for("release_jobs")
