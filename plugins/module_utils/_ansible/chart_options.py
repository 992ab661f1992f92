"""The option that names a Helm chart."""

from typing import Any

from .._core.tree import dig
from .._kubernetes.release import Chart
from .task import Params

CHART_OPTIONS: dict[str, dict[str, Any]] = {
    "ref": {"type": "str", "required": True},
    "version": {"type": "str", "default": ""},
    "repository": {"type": "str", "default": ""},
    "username": {"type": "str", "default": ""},
    "password": {"type": "str", "no_log": True},
    "ca_file": {"type": "str", "default": ""},
    "plain_http": {"type": "bool", "default": False},
}


def chart_paths(arguments: Params) -> list[str]:
    """The chart's options that may name the controller's files. In a repository, `ref` is only a name."""
    return ["chart.ca_file"] if dig(arguments, "chart", "repository") else ["chart.ca_file", "chart.ref"]


def chart_from(options: Params) -> Chart:
    return Chart(**{**options, "password": options["password"] or ""})
