"""The format of backups: names, the manifest, and retention. docs/backup.md describes the format."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta
from typing import Any, TypeVar

FORMAT = 2
_READABLE = (1, FORMAT)
MANIFEST = "manifest.json"
KEY = "key.age"
DATABASE, STATE, HOST_KEYS, CONTENTS = "database.sql", "state.tar", "host-keys.tar", "contents.json"
BEFORE_RESTORE = "restore"
NAME = re.compile(r"[0-9]{8}T[0-9]{6}Z-[a-z][a-z0-9-]*")

_TIME = "%Y%m%dT%H%M%SZ"
# Until then, a backup with no manifest may be one that another run is still writing.
_ABANDONED_AFTER = timedelta(days=1)
_Record = TypeVar("_Record", "Part", "Manifest")


def backup_name(now: datetime, reason: str) -> str:
    return f"{now.strftime(_TIME)}-{reason}"


@dataclass(frozen=True)
class Part:
    """`size` and `sha256` are those of the stored file, and `length` is that of what it holds."""

    size: int
    sha256: str
    length: int


@dataclass(frozen=True)
class Manifest:
    """All that is not encrypted. `origin` is the UID of the state's claim, which tells namesakes apart.

    `next_job_id` is 0 in format 1, and where slurmctld has never run.
    """

    name: str
    cluster: str
    namespace: str
    origin: str
    platform: str
    version: str
    cluster_name: str
    slurm: str
    slurm_tag: str
    backend: str
    database_server: str
    encryption: str
    parts: Mapping[str, Part]
    next_job_id: int = 0
    format: int = FORMAT

    @property
    def reason(self) -> str:
        return self.name.partition("-")[2]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts.values())

    def encode(self) -> bytes:
        return json.dumps({"format": self.format, **asdict(self)}, indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, text: bytes) -> Manifest:
        """Raises ValueError, whose text is a sentence."""
        try:
            given = json.loads(text)
            if given["format"] in _READABLE:
                parts = {name: _typed(Part, part) for name, part in given["parts"].items()}
                known = {DATABASE, STATE, HOST_KEYS, CONTENTS} >= set(parts) >= {STATE, CONTENTS}
                if not known or given["encryption"] not in ("key", "passphrase", "none"):
                    raise ValueError
                lacking = {"next_job_id": 0} if given["format"] == 1 else {}
                return _typed(cls, {**lacking, **given, "parts": parts})
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise ValueError("Its manifest is damaged.") from None
        raise ValueError(f"It has format {given['format']}, and this release reads formats 1 to {FORMAT}.")


def _typed(record: type[_Record], given: Mapping[str, Any]) -> _Record:
    if any(each.type in ("str", "int") and type(given[each.name]).__name__ != each.type for each in fields(record)):
        raise TypeError
    return record(**{each.name: given[each.name] for each in fields(record)})


def file_name(part: str, encryption: str) -> str:
    return f"{part}.zst" if encryption == "none" else f"{part}.zst.age"


def expired(manifests: Iterable[Manifest], newest: Manifest, keep: int) -> list[str]:
    """Only backups of the same state as `newest`: a cluster that was made anew never pushes out the old one's."""
    by_reason: dict[str, list[str]] = {}
    for manifest in manifests:
        if manifest.origin == newest.origin:
            by_reason.setdefault(manifest.reason, []).append(manifest.name)
    # `newest` comes first even if another machine's clock has dated a backup after it.
    ranked = (sorted(names, key=lambda name: (name == newest.name, name), reverse=True) for names in by_reason.values())
    return sorted(name for names in ranked for name in names[keep:])


def abandoned(partial: Iterable[str], now: datetime) -> list[str]:
    return sorted(name for name in partial if name < (now - _ABANDONED_AFTER).strftime(_TIME))
