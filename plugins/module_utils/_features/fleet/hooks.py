"""Finds the files of a cluster's hooks, so that a missing or broken one stops the run before its first write."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from ..._config.description.hooks import Hooks
from ..._core.findings import Finding, Id, blocker

_VAULT = b"$ANSIBLE_VAULT;"


def locate(hooks: Hooks, folders: Sequence[str]) -> tuple[dict[str, str], list[Finding]]:
    """The absolute path of each hook that is set. A relative one is looked for in `folders`, in their order."""
    found, findings = {}, []
    for name, given in vars(hooks).items():
        if not given:
            continue
        path = f"slipway_hooks.{name}"
        candidates = list(dict.fromkeys(Path(folder, Path(given).expanduser()).absolute() for folder in folders))
        if not (file := next((each for each in candidates if each.is_file()), None)):
            reason = f"There is no file {' or '.join(map(str, candidates))}."
            findings.append(blocker(Id.HOOK_MISSING, path, reason, "Correct the path."))
        elif error := _error(file):
            findings.append(blocker(Id.HOOK_UNREADABLE, path, f"{file} {error}.", "Make it a YAML list of tasks."))
        else:
            found[name] = str(file)
    return found, findings


def _error(file: Path) -> str:
    """What is wrong with a hook's file, or nothing. It leaves out the text, which may be secret."""
    try:
        content = file.read_bytes()
        tasks = None if content.startswith(_VAULT) else yaml.compose(content, yaml.SafeLoader)
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        return "is not YAML" + (f" at line {mark.line + 1}" if mark else "")
    if tasks is None or tasks.tag.endswith(":null"):
        return ""
    if not isinstance(tasks, yaml.SequenceNode) or not all(isinstance(it, yaml.MappingNode) for it in tasks.value):
        return "is not a list of tasks"
    return "is a playbook" if any(key.value == "hosts" for task in tasks.value for key, _ in task.value) else ""
