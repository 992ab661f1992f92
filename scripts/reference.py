"""`make reference`: docs/reference.md and the JSON Schema for editors, from the description's one schema."""

import json
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.common import SecretName
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import read_description
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.containers import (
    PREFIX,
    declared,
    section_of,
)
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.core import Setting
from ansible_collections.slipway.slurm.plugins.module_utils._platforms import registry

from scripts import troubleshooting
from scripts.samples import samples

DOCS = Path(__file__).resolve().parents[1] / "docs"

_INTRODUCTION = """\
# Reference

<!-- Written by `make reference`. Change plugins/module_utils/_config/description, not this page. -->

Every setting of a cluster's description. The last column names the platforms that support a setting, unless all do.
Some apply only in certain versions, or beside another setting; one that cannot take effect is refused by name.

- `slipway_defaults` holds sections for a whole fleet, keyed without the prefix, and deep-merged under each host's own.
- A list of plain values also takes comma-separated text. An empty section or an empty text means the default.
- Limits: 256 KiB for a text, 100,000 items for a list, and 50 levels for a raw map.
- [description.schema.json](description.schema.json) is the same as a JSON Schema, for a host's variables file.
- A playbook's own inputs, such as `slipway_hosts` and `slipway_confirm`, are in [playbooks.md](playbooks.md).
"""


def _supported() -> dict[str, set[str]]:
    return {
        name: {
            *registry.EVERYWHERE,
            *(
                key
                for each in samples(name)
                for key in platform.supported_settings(registry.completed(read_description(each)[0]))
            ),
        }
        for name, platform in registry.PLATFORMS.items()
    }


def _platforms(key: str, supported: dict[str, set[str]]) -> list[str]:
    return [
        name
        for name, keys in supported.items()
        if registry.is_supported(key, keys) or any(each.startswith(f"{key}.") for each in keys)
    ]


def _row(name: str, setting: Setting, platforms: list[str]) -> str:
    plain = isinstance(setting.default, str | int) and setting.default not in ("", 0, False)
    default = f" Default: `{json.dumps(setting.default).strip(chr(34))}`." if plain else ""
    meaning = f"{'**Required.** ' if setting.required else ''}{setting.doc}{default}".replace("|", "\\|")
    where = "" if len(platforms) == len(registry.PLATFORMS) else ", ".join(platforms)
    return f"| `{name}` | {setting.type.label} | {meaning} | {where} |"


def _listed() -> Iterator[tuple[str, Setting]]:
    """Without the insides of shapes that their type's name explains."""
    closed: list[str] = []
    for key, setting in declared(DESCRIPTION):
        if not key.startswith(tuple(closed)):
            yield key, setting
            if isinstance(setting.type, SecretName) or key.endswith("tolerations"):
                closed.append(f"{key}.")


def page() -> str:
    supported, settings = _supported(), dict(_listed())
    head = "\n| Setting | Type | Meaning | Only on |\n|---|---|---|---|"
    lines = [_INTRODUCTION, "## Variables", head]
    top = {key: setting for key, setting in settings.items() if "." not in key}
    lines += [_row(PREFIX + key, setting, _platforms(key, supported)) for key, setting in top.items()]
    for section in (key for key, setting in top.items() if section_of(setting.type)):
        lines += [f"\n## {PREFIX}{section}", head]
        lines += [
            _row(key.partition(".")[2], setting, _platforms(key, supported))
            for key, setting in settings.items()
            if key.startswith(f"{section}.")
        ]
    return "\n".join(lines) + "\n"


def schema() -> str:
    """For a file of variables, which may hold only some sections, other variables, and Jinja for any section."""
    sections = DESCRIPTION.json_schema()["properties"]
    template = {"type": "string", "pattern": r"\{\{"}
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The variables of a slipway.slurm cluster",
        "type": "object",
        "properties": {
            PREFIX + key: {"description": each["description"], "anyOf": [each, template]}
            for key, each in sections.items()
        },
    }
    return json.dumps(document, indent=1) + "\n"


def files() -> dict[Path, str]:
    pages = {"reference.md": page(), "description.schema.json": schema(), "troubleshooting.md": troubleshooting.page()}
    return {DOCS / name: text for name, text in pages.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
