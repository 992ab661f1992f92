"""What a module's `run` is given besides its parameters, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._core.clock import Clock
from .._core.findings import require
from .._core.masking import Scrubber
from .._core.plan import Change, Plan

if TYPE_CHECKING:
    from .._clients.helm.cli import Helm
    from .._clients.kube.api import Kube


CONNECTION_OPTIONS: dict[str, dict[str, Any]] = {
    "kubeconfig": {"type": "raw"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "ca_cert": {"type": "str", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "str", "aliases": ["cert_file"]},
    "client_key": {"type": "str", "aliases": ["key_file"], "no_log": False},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
}


@dataclass(frozen=True)
class File:
    """A text file for the controller to write; a relative path starts at its working directory.

    A report is written in check mode too and is no change. Any other file is a change when its content differs, and
    what somebody else wrote in its place is renamed, or with `keep_edits` stops the task.
    With `whole_folder`, the task's files are all that it has for that folder, so those of its earlier runs go.
    Where an AWX job's disk would lose the file, it is not written, and an `artifact` is handed to AWX instead.
    """

    path: str
    content: str
    report: bool = True
    artifact: bool = False
    keep_edits: bool = False
    whole_folder: bool = False


@dataclass(frozen=True)
class Outcome:
    """A run's result. A blocker among the plan's findings fails the task, which still returns values and files.

    `changed` is for work that the plan's changes do not list.
    """

    plan: Plan = field(default_factory=Plan)
    values: Mapping[str, Any] = field(default_factory=dict)
    files: Sequence[File] = ()
    changed: bool = False


class Context:
    """What a run may use besides its parameters. Tests build one directly."""

    def __init__(
        self,
        connection: Mapping[str, Any] | None = None,
        *,
        environment: Mapping[str, str] | None = None,
        check_mode: bool = False,
        diff: bool = False,
        show: Callable[[str], object] = lambda text: None,
        clock: Clock | None = None,
    ) -> None:
        self.clock = clock or Clock()
        self.made: list[Change] = []
        self.environment = dict(environment or {})
        self.check_mode = check_mode
        self.diff = diff
        self.hidden = Scrubber()
        self.hidden_in_errors = Scrubber()
        self.cleanup = ExitStack()
        self._connection = connection or {}
        self._show = show

    def hide(self, secret: str | bytes) -> None:
        """Removes this value, and its base64 form, from every result, error and progress line."""
        self.hidden.add(secret)
        self.hidden_in_errors.add(secret)

    def progress(self, text: str) -> None:
        self._show(self.hidden.text(text))

    def connect(self, options: Mapping[str, Any]) -> None:
        """Takes the connection from `options`, named as in CONNECTION_OPTIONS. Call it before using `kube`."""
        self._connection = options

    @cached_property
    def kube(self) -> Kube:
        from .._clients.kube.api import Kube
        from .._clients.kube.connection import Connection

        kube = Kube(Connection(self._connection, self.environment, self.hide), clock=self.clock)
        self.cleanup.callback(kube.close)
        return kube

    @cached_property
    def helm(self) -> Helm:
        from .._clients.helm.cli import Helm

        helm = Helm(self.kube.connection, self.environment, self.kube.retries, self.clock)
        self.cleanup.callback(helm.close)
        return helm

    def carry_out(self, plan: Plan, allow: Collection[str] = ()) -> Plan:
        """Applies the allow list, stops at a blocker, and applies the plan unless this is check mode."""
        allowed = replace(plan, findings=tuple(require(plan.findings, allow)))
        if not self.check_mode:
            allowed.apply(self.made)
        return allowed
