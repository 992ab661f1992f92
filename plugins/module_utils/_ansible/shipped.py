"""Runs a Task in an ordinary Ansible module process, perhaps on a bastion."""

from __future__ import annotations

import json
import select
import sys
import tempfile
from typing import TYPE_CHECKING, Any

from ansible.module_utils.basic import AnsibleModule

from .._clients.processes import end_when
from .execution import execute_validated
from .path_options import unpack

if TYPE_CHECKING:
    from .task import Task


class _QuietModule(AnsibleModule):  # type: ignore[misc]
    """Keeps the arguments out of syslog and of `invocation`: they mix secrets with words that no_log would garble."""

    def log(self, msg: str, log_args: Any = None) -> None:
        """Drops what Ansible logs of its own accord."""

    def log_progress(self, text: str) -> None:
        super().log(text)

    def fail_json(self, msg: str, **kwargs: Any) -> None:
        super().fail_json(msg, invocation={}, **kwargs)


def run_shipped(task: Task) -> None:
    module = _QuietModule(argument_spec=dict(task.argument_spec), supports_check_mode=True, **task.rules)
    with (folder := tempfile.TemporaryDirectory(prefix="slipway-")) as root:
        unpack(module.params, task.path_options(module.params), root)
        end_when(_output_is_closed, folder.cleanup)  # The controller's files may hold passwords.
        diff = module._diff  # Ansible gives diff mode no public name; its own modules read this one.
        result = execute_validated(task, module.params, module.check_mode, diff, module.log_progress)
    # Not exit_json, which would add to the result and mask it again, so that the two routes would differ.
    sys.stdout.write(f"\n{json.dumps(result).replace(root, '')}\n")
    raise SystemExit(0)


def _output_is_closed() -> bool:
    """Whether Ansible, or the SSH session to it, has gone."""
    output = select.poll()
    output.register(sys.stdout, 0)
    return any(event & (select.POLLERR | select.POLLHUP) for _, event in output.poll(0))
