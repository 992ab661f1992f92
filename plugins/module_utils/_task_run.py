"""Runs a Task and shapes its result. Both routes come through here, so they cannot differ."""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ._model.credential_text import masked_text, masked_tree
from ._model.findings import Failure, Finding, blocker, blockers, settle
from ._model.masking import Scrubber
from ._model.objects import Object
from ._model.plan import Change, Plan
from ._task import CONNECTION_OPTIONS, Context, File, Outcome, Params, Task

Result = dict[str, Any]

FILES_TO_WRITE = "_files_to_write"
_DISTRIBUTIONS = {"yaml": "PyYAML", "websocket": "websocket-client", "urllib3": "kubernetes"}


def execute(
    task: Task,
    arguments: Params,
    *,
    check_mode: bool = False,
    diff: bool = False,
    show: Callable[[str], object] = lambda text: None,
) -> Result:
    """Validate, run, and return what Ansible shows. Nothing is raised, and no argument is echoed."""
    try:
        params = validated(task, arguments)
    except Failure as failure:
        return failed(*failure.findings)
    connection = {name: params[name] for name in CONNECTION_OPTIONS if name in params}
    context = Context(connection, environment=os.environ, check_mode=check_mode, diff=diff, show=show)
    for secret in _no_log_values(task.argument_spec, params):
        context.hide(secret)
    try:
        with context.cleanup:
            return _result(task.run(params, context), context)
    except Failure as failure:
        findings = failure.findings
    except ModuleNotFoundError as error:
        findings = (missing_package(error.name or "", sys.executable),)
    except Exception as error:  # Ansible would print it unscrubbed.
        findings = (_defect(error),)
    return _result(Outcome(Plan(findings=findings)), context)


def failed(*findings: Finding) -> Result:
    return _result(Outcome(Plan(findings=findings)), Context())


def missing_package(module: str, interpreter: str) -> Finding:
    top = module.partition(".")[0]
    package = _DISTRIBUTIONS.get(top, top)
    return blocker(
        "python-package-missing",
        package,
        f"The Python at {interpreter} lacks the package {package}.",
        f"Run: {interpreter} -m pip install {package}",
    )


def validated(task: Task, arguments: Params) -> Params:
    outcome = ArgumentSpecValidator(task.argument_spec, **task.rules).validate(arguments)
    fix = "Correct the task; ansible-doc lists the module's options."
    problems = [blocker("invalid-argument", "arguments", _without_value(text), fix) for text in outcome.error_messages]
    if problems:
        raise Failure(*dict.fromkeys(problems))
    params: Params = outcome.validated_parameters
    return params


def _without_value(message: str) -> str:
    """Ansible quotes the value that it could not convert, and that may be a secret."""
    message = re.sub(r"(unable to convert to \w+).*", r"\1", message, flags=re.DOTALL)
    message = re.sub(r"^Value .* in the sub parameter field", "The value of", message, flags=re.DOTALL)
    message = re.sub(r"(, got: |\. Got no match for: ).*", "", message, flags=re.DOTALL)
    if "Supported parameters include" in message:
        message = f"Unknown option: {message}"
    return f"{message[0].upper()}{message[1:].rstrip('.')}."


def _no_log_values(spec: Mapping[str, Any], params: Params) -> Iterator[str]:
    for name, option in spec.items():
        value = params.get(name)
        if option.get("no_log") and isinstance(value, str):
            yield value
        elif option.get("options") and value:
            for entry in value if isinstance(value, list) else [value]:
                yield from _no_log_values(option["options"], entry)


def _defect(error: Exception) -> Finding:
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return blocker(
        "internal-error",
        place,
        f"Unexpected {type(error).__name__}: {error}.",
        "This is a defect in slipway.slurm; please report it with this message. Running again is safe.",
    )


def _result(outcome: Outcome, context: Context) -> Result:
    findings = settle(outcome.plan.findings, ())
    stopped = blockers(findings)
    scrubber = context.hidden_in_errors if stopped else context.hidden
    changes = outcome.plan.changes
    result: Result = {
        "changed": outcome.changed or (bool(changes) and not stopped),
        "changes": [{**change.as_dict(), "detail": scrubber.text(change.detail)} for change in changes],
        "findings": [{**scrubber.tree(each.as_dict()), "id": each.id, "severity": each.severity} for each in findings],
        **context.hidden.tree(outcome.values),
    }
    if stopped:
        result.update(failed=True, msg=scrubber.text("\n".join(map(str, stopped))))
    if context.diff and changes:
        result["diff"] = [_diff(change, context.hidden) for change in changes]
    if outcome.files:
        result[FILES_TO_WRITE] = [{**asdict(file), "content": _content(file, context.hidden)} for file in outcome.files]
    # A shipped result crosses JSON. Doing the same here also leaves no string that Ansible would template.
    plain: Result = json.loads(json.dumps(result))
    return plain


def _content(file: File, scrubber: Scrubber) -> str:
    """A file that is no report will be applied, so nothing in it is masked on a guess."""
    text = scrubber.without_known(file.content)
    return masked_text(text, escaped=True) if file.report else text


def _diff(change: Change, scrubber: Scrubber) -> dict[str, str]:
    def text(obj: Object | None) -> str:
        plain = json.loads(json.dumps(masked_tree(scrubber.tree(obj))))
        return yaml.dump(plain, Dumper=_BlockDumper, allow_unicode=True, width=1000) if obj else ""

    header = str(change.ref)
    return {"before_header": header, "after_header": header, "before": text(change.before), "after": text(change.after)}


class _BlockDumper(yaml.SafeDumper):
    """Writes a config file inside an object line by line, so that a diff shows the line that changed."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
