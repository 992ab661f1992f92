"""YAML for people to read, and for Helm to read the same way."""

import json
import re
from collections.abc import Iterable
from typing import Any

import yaml


class _HelmDumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        if tag.endswith(":str") and re.search("[\x85\u2028\u2029]|^\xa0|[:-]\xa0|^ *\t", value):
            style = '"'  # Only an escape keeps these from being read as line breaks, or refused as indentation.
        elif tag.endswith(":str") and "\n" in value:
            style = "|"  # Line by line, so that a diff of a config file shows the line that changed.
        elif tag.endswith(":str") and re.fullmatch(r"[yYnN]|[-+.0-9][-+.0-9a-fA-FoOxX_]*", value):
            style = "'"  # Go reads more spellings as booleans and numbers than PyYAML does: y, 1e3, 0o17.
        return super().represent_scalar(tag, value, style)


def dump_documents(documents: Iterable[Any]) -> str:
    # Through JSON, so that tuples become lists and nothing becomes an alias.
    plain = json.loads(json.dumps(list(documents)))
    return yaml.dump_all(plain, Dumper=_HelmDumper, allow_unicode=True, width=1000, sort_keys=False)


def dump_json(values: Any) -> bytes:
    """JSON for Helm, which reads it as YAML: that folds or refuses some characters, and has no surrogate pairs."""
    text = json.dumps(values, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text).encode()
