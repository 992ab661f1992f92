"""A description as the files of an inventory."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from ..._config.schema.containers import PREFIX
from .redaction import Variable

_TEMPLATE = re.compile(r"\{[{%#]|^#jinja2")
_LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": Variable("{{ ansible_playbook_python }}")}


class _HostVarsDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, text: str) -> yaml.ScalarNode:
        """The node for a string, tagged unsafe if Ansible would run it as a template, as with a script's `${#a}`."""
        unsafe = not isinstance(text, Variable) and _TEMPLATE.search(text)
        style = "|" if "\n" in text else '"' if _TEMPLATE.search(text) else None
        return self.represent_scalar("!unsafe" if unsafe else "tag:yaml.org,2002:str", str(text), style)


_HostVarsDumper.add_representer(str, _HostVarsDumper.text)
_HostVarsDumper.add_representer(Variable, _HostVarsDumper.text)


def _dump(tree: Mapping[str, Any]) -> str:
    return yaml.dump(tree, Dumper=_HostVarsDumper, allow_unicode=True, width=1000, sort_keys=False, explicit_start=True)


def inventory_files(host: str, variables: Mapping[str, Any]) -> dict[str, str]:
    """The host's variables and an inventory that finds them, by path within the output folder."""
    text = _dump({f"{PREFIX}{key}": value for key, value in variables.items() if key != "adopted"})
    if "adopted" in variables:
        text += "\n# What keeps the first run from restarting anything. docs/adopt.md says when each part can go.\n"
        text += _dump({f"{PREFIX}adopted": variables["adopted"]}).removeprefix("---\n")
    stem = host.replace("/", "_")
    return {
        f"host_vars/{stem}.yml": text,
        f"inventory-{stem}.yml": _dump({"slurm_clusters": {"hosts": {stem: _LOCAL}}}),
    }
