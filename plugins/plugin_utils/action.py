"""The shared action plugin: runs a module's Task inside the controller where it can, and ships it otherwise."""

from __future__ import annotations

import datetime
import gc
import importlib
import json
import multiprocessing
import os
import re
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._ansible.execution import FILES_TO_WRITE, Result, execute, failed, validated
from ..module_utils._ansible.task import File, Params, Task
from ..module_utils._clients.job_disk import is_thrown_away
from ..module_utils._clients.processes import end_when, kill_with_descendants
from ..module_utils._core.errors import missing_package
from ..module_utils._core.findings import Failure
from ..module_utils._core.unquoted import AMBIGUOUS, text_as_typed
from . import controller_files
from .spellings import Spellings

ARTIFACT = "slipway_files"
SHIP_VARIABLE = "slipway_ship_modules"
SHIP_ENVIRONMENT = "SLIPWAY_SHIP_MODULES"


def action_for(module: str, base: type[TaskAction] | None = None) -> type[TaskAction]:
    """The action plugin of a module. Ansible loads it before it forks, so every worker inherits these imports."""
    collecting = gc.isenabled()
    gc.disable()  # Imports make many objects and no garbage.
    try:
        with suppress(ModuleNotFoundError):  # The task reports it, if it turns out to run here.
            for package in _load(module).preload:
                importlib.import_module(package)
    finally:
        # A worker's garbage collector would otherwise touch, and so copy, every page that it inherited.
        gc.freeze()
        if collecting:
            gc.enable()
    return type("ActionModule", (base or TaskAction,), {"module": module})


def _load(module: str) -> Task:
    task: Task = importlib.import_module(f"..modules.{module}", __package__).TASK
    return task


class TaskAction(ActionBase):  # type: ignore[misc]
    module: str

    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        try:
            result = self._run(_load(self.module), task_vars or {})
            self._write_files(result)
        except Failure as failure:
            result = failed(*failure.findings)
        except ModuleNotFoundError as error:
            result = failed(missing_package(error.name or "", sys.executable))
        host = (task_vars or {}).get("inventory_hostname")
        for finding in result.get("findings", ()):
            if finding["severity"] == "warning":
                Display().warning("{}: [{id}] {path}: {reason} Fix: {fix}".format(host, **finding))
        return result

    def _run(self, task: Task, variables: dict[str, Any]) -> Result:
        # From ansible-core 2.19, a survey's empty answer arrives as null.
        given = {name: value for name, value in self._task.args.items() if value is not None}
        given = {**{name: "" for name in task.null_is_empty if name in self._task.args}, **given}
        typed = self._as_typed(task.argument_spec, given, variables)
        arguments: Params = json.loads(json.dumps(typed, default=_plain))
        paths = task.path_options(arguments)
        found = controller_files.resolve(arguments, paths, self._folders())
        controller_files.refuse_content(arguments, (*paths, "src"))
        _end_with_ansible()
        if not self._runs_here(variables):
            validated(task, arguments)  # AnsibleModule would quote a bad value.
            controller_files.pack(arguments, paths, found)
            return self._ship(arguments, variables)
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        with _environment(environment):
            return execute(
                task,
                arguments,
                check_mode=bool(self._task.check_mode),
                diff=bool(self._task.diff),
                show=lambda text: self._show(f"{variables.get('inventory_hostname')}: {text}"),
            )

    def _as_typed(self, spec: Mapping[str, Any], given: Params, variables: dict[str, Any]) -> Params:
        """The arguments, with text options and an inline description spelt as they were typed."""
        spellings, typed = Spellings(self._loader, variables), dict(given)
        for name, value in given.items():
            option = spec.get(name, {})
            may_be_number = not isinstance(value, str) or re.fullmatch(r"[-0-9.]+", value)
            if name == "description" and isinstance(value, Mapping) and AMBIGUOUS not in value:
                # On use: the modules for Kubernetes and Helm load no description.
                from ..module_utils._config.description.as_typed import description_as_typed

                typed[name] = description_as_typed(spellings.marked(name, value))
            elif "str" in (option.get("type"), option.get("elements")) and may_be_number:
                typed[name] = text_as_typed(spellings.marked(name, value))
            elif option.get("options") and isinstance(value, Mapping):
                typed[name] = self._as_typed(option["options"], dict(value), variables)
        return typed

    def _show(self, text: str) -> None:
        if not self._task.no_log:
            Display().display(text)

    def _folders(self) -> list[Path]:
        """The folders where a relative path may start: each role's and the playbook's files/ and own, then this one."""
        bases = [Path(base).absolute() for base in (*self._task.get_search_path(), self._loader.get_basedir())]
        return [*(folder for base in bases for folder in (base / "files", base)), Path.cwd()]

    def _variable(self, name: str, variables: dict[str, Any]) -> Any:
        return self._templar.template(variables.get(name))

    def _runs_here(self, variables: dict[str, Any]) -> bool:
        if boolean(self._variable(SHIP_VARIABLE, variables) or os.environ.get(SHIP_ENVIRONMENT), strict=False):
            return False
        if self._connection.transport != "local" or self._connection.become or self._task.async_val:
            return False
        interpreter = self._interpreter(variables)
        if not interpreter or interpreter.startswith("auto"):
            return True
        # Two virtual environments link to one program, so the folder counts as well.
        theirs, ours = Path(interpreter), Path(sys.executable)
        return theirs.parent == ours.parent and theirs.resolve() == ours.resolve()

    def _interpreter(self, variables: dict[str, Any]) -> str:
        if self._task.delegate_to:
            variables = variables.get("ansible_delegated_vars", {}).get(self._task.delegate_to, {})
        return str(self._variable("ansible_python_interpreter", variables) or "")

    def _ship(self, arguments: Params, variables: dict[str, Any]) -> Result:
        detached = self._task.async_val and not self._connection.has_native_async
        result: Result = self._execute_module(
            module_name=f"slipway.slurm.{self.module}", module_args=arguments, task_vars=variables, wrap_async=detached
        )
        if not detached:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        result.pop("invocation", None)
        if result.get("failed") and "findings" not in result:
            output = f"{result.get('msg')} {result.get('module_stderr')} {result.get('module_stdout')}"
            if missing := re.search(r"No module named '([\w.]+)'", output):
                return failed(missing_package(missing[1], self._interpreter(variables) or "python3"))
        return result

    def _write_files(self, result: Result) -> None:
        files = [File(**entry) for entry in result.pop(FILES_TO_WRITE, ())]
        if lost := [file for file in files if is_thrown_away(file.path)]:
            self._return_as_artifacts(lost, result)
        kept = [file for file in files if file not in lost]
        for change in controller_files.write(kept, check_mode=bool(self._task.check_mode)):
            result["findings"] += [each.as_dict() for each in change.findings()]
            if change.is_change:
                result["changed"] = True
                if self._task.diff:
                    result.setdefault("diff", []).append(controller_files.diff(change))

    def _return_as_artifacts(self, files: list[File], result: Result) -> None:
        """Puts files in the job's statistics, which AWX keeps. A report is too large, and its table is printed."""
        artifacts = {file.path: file.content for file in files if file.artifact}
        if artifacts:
            result["ansible_stats"] = {"data": {ARTIFACT: artifacts}, "per_host": False, "aggregate": True}
        hint = f"They are in its artifact {ARTIFACT}." if artifacts else "To keep them, set slipway_output_dir."
        Display().display(f"Not written to this job's throw-away disk: {', '.join(f.path for f in files)}. {hint}")


class ControllerAction(TaskAction):
    """Runs a module inside the controller whatever the connection, even for a host that cannot be reached."""

    _requires_connection = False
    _supports_async = False

    def _runs_here(self, variables: dict[str, Any]) -> bool:
        return True


@cache
def _end_with_ansible() -> None:
    """Ends this worker and its Helm if ansible-playbook is killed, since they would go on writing."""
    if not (playbook := multiprocessing.parent_process()):
        return
    end_when(lambda: os.getppid() != playbook.pid)
    # An interrupted playbook terminates its workers. Before ansible-core 2.19, they leave their children running.
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda number, frame: kill_with_descendants())


def _plain(value: Any) -> Any:
    """The JSON form of a value that only YAML or Vault gives."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


@contextmanager
def _environment(extra: Mapping[str, Any]) -> Iterator[None]:
    """Sets the task's `environment:`, also for credential plugins, and undoes it: one worker runs a whole loop."""
    before = dict(os.environ)
    os.environ.update({str(name): str(value) for name, value in extra.items()})
    try:
        yield
    finally:
        for name in map(str, extra):
            del os.environ[name]
        os.environ.update({name: before[name] for name in map(str, extra) if name in before})
