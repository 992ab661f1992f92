"""The shipped route: a Task inside an ordinary Ansible module process, perhaps on a bastion."""

from __future__ import annotations

import base64
import copy
import json
import select
import sys
import tempfile
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._clients.processes import end_when
from .execution import execute
from .task import Params, Task

# The action plugin adds this argument: {"places": key paths in the arguments, "files": {absolute path: base64}}.
CARGO = "_controller_files"


class _QuietModule(AnsibleModule):  # type: ignore[misc]
    """Keeps the arguments, which mix secrets with innocent words, out of syslog and of `invocation`."""

    def _load_params(self) -> None:
        super()._load_params()
        self.cargo = self.params.pop(CARGO, {"places": [], "files": {}})
        self.arguments = {key: copy.deepcopy(value) for key, value in self.params.items() if not key.startswith("_")}

    def _log_invocation(self) -> None:
        pass

    def add_path_info(self, kwargs: dict[str, Any]) -> None:
        pass

    def fail_json(self, msg: str, **kwargs: Any) -> None:
        super().fail_json(msg, invocation={}, **kwargs)


def run_shipped(task: Task) -> None:
    module = _QuietModule(argument_spec=dict(task.argument_spec), supports_check_mode=True, **task.rules)
    with (folder := tempfile.TemporaryDirectory(prefix="slipway-")) as root:
        _unload(module.cargo, module.arguments, root)
        end_when(_output_is_closed, folder.cleanup)  # The controller's files may hold passwords.
        result = execute(task, module.arguments, check_mode=module.check_mode, diff=module._diff, show=module.log)
    module.no_log_values.clear()  # The result is scrubbed already, in the same way as on the other route.
    module.exit_json(invocation={}, **json.loads(json.dumps(result).replace(root, "")))


def _output_is_closed() -> bool:
    """Ansible, or the SSH session to it, has gone."""
    output = select.poll()
    output.register(sys.stdout, 0)
    return any(event & (select.POLLERR | select.POLLHUP) for _, event in output.poll(0))


def _unload(cargo: dict[str, Any], arguments: Params, root: str) -> None:
    """Lay the controller's files out under `root`, and point the arguments at them."""
    for name, content in cargo["files"].items():
        path = Path(root + name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(content))
    for *parents, last in cargo["places"]:
        holder: Any = arguments
        for key in parents:
            holder = holder[key]
        holder[last] = root + holder[last]
