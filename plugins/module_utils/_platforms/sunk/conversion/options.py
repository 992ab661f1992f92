"""A conversion's options."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...._core.findings import Finding, Id, blocker

CHARTS = ("auto", "slurm", "sunk")
MAJORS = ("auto", "7", "8")

_TARGET = re.compile(r"v?8\.([0-3])(\.\d{1,3})?")
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?")


# The options that the module and the filter share, as an Ansible argument spec.
ARGUMENTS: dict[str, dict[str, Any]] = {
    "target": {"type": "str", "default": "8.0.0"},
    "release": {"type": "str", "default": "slurm"},
    "namespace": {"type": "str", "default": "tenant-slurm"},
    "login_groups": {"type": "list", "elements": "str", "default": []},
    "keep_behaviour": {"type": "bool", "default": True},
    "chart": {"type": "str", "default": "auto"},
    "major": {"type": "str", "default": "auto"},
    "key": {"type": "str", "default": "", "no_log": False},
}


def trimmed(items: Iterable[str]) -> tuple[str, ...]:
    """The items without spaces and empty ones, which Ansible leaves when it splits "a, b,"."""
    return tuple(item.strip() for item in items if item.strip())


@dataclass(frozen=True)
class Options:
    """The options. `chart`, `major` (of the values) and `key` (an umbrella chart's) are detected unless given."""

    target: str = "8.0.0"
    release: str = "slurm"
    namespace: str = "tenant-slurm"
    login_groups: tuple[str, ...] = ()
    keep_behaviour: bool = True
    chart: str = "auto"
    major: str = "auto"
    key: str = ""

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Options:
        """The options from validated arguments. An empty one, as a survey gives it, takes the default."""
        given = {name: params[name] for name in ARGUMENTS if params.get(name) not in (None, "")}
        given["login_groups"] = tuple(dict.fromkeys(trimmed(given.get("login_groups", ()))))
        return cls(**given)

    @property
    def minor(self) -> int:
        """The target's minor version."""
        return int(self.target.split(".")[1])

    def validate(self) -> list[Finding]:
        checks = (
            ("target", _TARGET.fullmatch(self.target), "a SUNK release from 8.0 to 8.3, such as 8.0.0"),
            ("release", _NAME.fullmatch(self.release), "the name of the Helm release, such as slurm"),
            ("namespace", _NAME.fullmatch(self.namespace), "the name of a namespace, such as tenant-slurm"),
            ("chart", self.chart in CHARTS, "auto, slurm or sunk"),
            ("major", self.major in MAJORS, "auto, 7 or 8"),
        )
        return [
            blocker(Id.INVALID_OPTION, name, f"'{getattr(self, name)}' is not a valid {name}.", f"Give {expected}.")
            for name, valid, expected in checks
            if not valid
        ]
