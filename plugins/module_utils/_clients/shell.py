"""The former name of PodExec, until its last importer has moved."""

from .pod_exec import Feed, PodExec, ScriptError, Write

__all__ = ["Feed", "ScriptError", "Shell", "Write"]
Shell = PodExec
