"""What a module is made of: a Task that turns parameters and a Context into an Outcome.

    TASK = Task(argument_spec={...}, run=run)

    if __name__ == "__main__":
        TASK.main()

and, in plugins/action under the module's name, `ActionModule = action_for("NAME")`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .context import CONNECTION_OPTIONS as CONNECTION_OPTIONS
from .context import Context as Context
from .context import File as File
from .context import Outcome as Outcome

Params = dict[str, Any]

RESOURCE_OPTIONS: dict[str, dict[str, Any]] = {
    **CONNECTION_OPTIONS,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "allow": {"type": "list", "elements": "str", "default": []},
}
MANIFEST_OPTIONS: dict[str, dict[str, Any]] = {
    "definitions": {"type": "list", "elements": "raw"},
    "src": {"type": "list", "elements": "str"},
    "force": {"type": "bool", "default": False},
}


@dataclass(frozen=True)
class Task:
    """A module's options and behaviour.

    `rules` holds AnsibleModule's `mutually_exclusive`, `required_if` and the like.
    `paths` names the options, dotted and with `*` for any key, that hold files or folders of the controller; a
    function may pick them from the unvalidated arguments. `run` can open them on either route. A value that names
    nothing on the controller is left as it is.
    `preload` names packages that `run` imports on use, so that Ansible imports them once, before it forks.
    `null_is_empty` names options for which null means an empty value, and not that the option was left out.
    """

    argument_spec: Mapping[str, Any]
    run: Callable[[Params, Context], Outcome]
    rules: Mapping[str, Any] = field(default_factory=dict)
    paths: Sequence[str] | Callable[[Params], Sequence[str]] = ()
    preload: Sequence[str] = ()
    null_is_empty: Sequence[str] = ()

    def path_options(self, arguments: Params) -> Sequence[str]:
        return self.paths(arguments) if callable(self.paths) else self.paths

    def main(self) -> None:
        """The entry point of a shipped module."""
        from .shipped import run_shipped

        run_shipped(self)
