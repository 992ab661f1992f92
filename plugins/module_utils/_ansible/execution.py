"""Runs a Task and shapes its result. Both routes come through here, so they cannot differ."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._core.credential_text import masked_text, masked_tree
from .._core.errors import findings_of
from .._core.findings import Failure, Finding, Id, apply_allow_list, blocker, blockers
from .._core.masking import Scrubber
from .._core.objects import Object
from .._core.plan import Change, Plan
from .context import CONNECTION_OPTIONS, Context, File, Outcome

if TYPE_CHECKING:
    from .task import Params, Task

Result = dict[str, Any]

FILES_TO_WRITE = "_files_to_write"


def execute(
    task: Task,
    arguments: Params,
    *,
    check_mode: bool = False,
    diff: bool = False,
    show: Callable[[str], object] = lambda text: None,
) -> Result:
    """Validates, runs, and returns what Ansible shows. Nothing is raised, and no argument is echoed."""
    try:
        params = validated(task, arguments)
    except Failure as failure:
        return failed(*failure.findings)
    return execute_validated(task, params, check_mode, diff, show)


def execute_validated(
    task: Task, params: Params, check_mode: bool, diff: bool, show: Callable[[str], object]
) -> Result:
    connection = {name: params[name] for name in CONNECTION_OPTIONS if name in params}
    context = Context(connection, environment=os.environ, check_mode=check_mode, diff=diff, show=show)
    for secret in _no_log_values(task.argument_spec, params):
        context.hide(secret)
    try:
        with context.cleanup:
            return _result(task.run(params, context), context)
    except Exception as error:  # Ansible would print it unscrubbed.
        return _result(Outcome(Plan(tuple(context.made), findings_of(error)), changed=bool(context.made)), context)


def failed(*findings: Finding) -> Result:
    return _result(Outcome(Plan(findings=findings)), Context())


def validated(task: Task, arguments: Params) -> Params:
    outcome = ArgumentSpecValidator(task.argument_spec, **task.rules).validate(arguments)
    fix = "Correct the task; ansible-doc lists the module's options."
    findings = [blocker(Id.INVALID_ARGUMENT, "arguments", _without_value(text), fix) for text in outcome.error_messages]
    if findings:
        raise Failure(*dict.fromkeys(findings))
    params: Params = outcome.validated_parameters
    return params


def _without_value(message: str) -> str:
    """Ansible's message without the value that it quotes, which may be a secret."""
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


def _result(outcome: Outcome, context: Context) -> Result:
    findings = apply_allow_list(outcome.plan.findings, ())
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
    """A file's text without secrets. One that is no report will be applied, so nothing in it is masked on a guess."""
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
