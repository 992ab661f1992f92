"""The format of backups: names, the manifest, and retention. docs/backup.md describes the format."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

FORMAT = 2
_READABLE = (1, FORMAT)
MANIFEST = "manifest.json"
KEY = "key.age"
DATABASE, STATE, HOST_KEYS, CONTENTS = "database.sql", "state.tar", "host-keys.tar", "contents.json"
BEFORE_RESTORE = "restore"
NAME = re.compile(r"[0-9]{8}T[0-9]{6}Z-[a-z][a-z0-9-]*")

_TEXT_KEYS = (
    *("name", "cluster", "namespace", "origin", "platform", "version", "cluster_name", "slurm", "slurm_tag"),
    *("backend", "database_server", "encryption"),
)
_TIME = "%Y%m%dT%H%M%SZ"
# Until then, a backup with no manifest may be one that another run is still writing.
_ABANDONED_AFTER = timedelta(days=1)


def backup_name(now: datetime, reason: str) -> str:
    return f"{now.strftime(_TIME)}-{reason}"


@dataclass(frozen=True)
class StoredFile:
    """One file of a backup: its `size` and `sha256` as stored, and the `length` of its content."""

    size: int
    sha256: str
    length: int


@dataclass(frozen=True)
class Manifest:
    """The part of a backup that is not encrypted. `origin`, the UID of the state's claim, tells clusters apart.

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
    parts: Mapping[str, StoredFile]
    next_job_id: int = 0
    format: int = FORMAT

    @property
    def reason(self) -> str:
        return self.name.partition("-")[2]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts.values())

    def encode(self) -> bytes:
        parts = {name: {"size": p.size, "sha256": p.sha256, "length": p.length} for name, p in self.parts.items()}
        texts = {key: getattr(self, key) for key in _TEXT_KEYS}
        stored = {"format": self.format, **texts, "parts": parts, "next_job_id": self.next_job_id}
        return json.dumps(stored, indent=2).encode() + b"\n"

    @classmethod
    def decode(cls, text: bytes) -> Manifest:
        """Reads manifest.json. Raises ValueError, whose text is a sentence."""
        try:
            given = json.loads(text)
            if given["format"] in _READABLE:
                parts = {name: _part(part) for name, part in given["parts"].items()}
                known = {DATABASE, STATE, HOST_KEYS, CONTENTS} >= set(parts) >= {STATE, CONTENTS}
                if not known or given["encryption"] not in ("key", "passphrase", "none"):
                    raise ValueError
                format, texts = _typed(int, given["format"]), {key: _typed(str, given[key]) for key in _TEXT_KEYS}
                next_job_id = given.get("next_job_id", 0 if format == 1 else None)
                return cls(**texts, parts=parts, next_job_id=_typed(int, next_job_id), format=format)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise ValueError("Its manifest is damaged.") from None
        raise ValueError(f"It has format {given['format']}, and this release reads formats 1 to {FORMAT}.")


def _part(given: Mapping[str, Any]) -> StoredFile:
    return StoredFile(_typed(int, given["size"]), _typed(str, given["sha256"]), _typed(int, given["length"]))


def _typed(expected: type, value: Any) -> Any:
    if type(value) is not expected:
        raise TypeError
    return value


def file_name(part: str, encryption: str) -> str:
    return f"{part}.zst" if encryption == "none" else f"{part}.zst.age"


def expired(manifests: Iterable[Manifest], newest: Manifest, keep: int) -> list[str]:
    """The backups beyond `keep`, of the same state as `newest`: a new cluster never pushes out the old one's."""
    by_reason: dict[str, list[str]] = {}
    for manifest in manifests:
        if manifest.origin == newest.origin:
            by_reason.setdefault(manifest.reason, []).append(manifest.name)
    # `newest` comes first even if another machine's clock has dated a backup after it.
    ranked = (sorted(names, key=lambda name: (name == newest.name, name), reverse=True) for names in by_reason.values())
    return sorted(name for names in ranked for name in names[keep:])


def abandoned(unfinished: Iterable[str], now: datetime) -> list[str]:
    return sorted(name for name in unfinished if name < (now - _ABANDONED_AFTER).strftime(_TIME))
