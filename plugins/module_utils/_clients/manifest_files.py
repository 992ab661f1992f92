"""Reads manifests and values from files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._model.findings import Failure, blocker
from .._model.manifests import MAX_BYTES, objects_in, parse
from .._model.objects import Object

_SUFFIXES = (".yaml", ".yml", ".json")


def read_objects(definitions: Sequence[Any], paths: Sequence[str]) -> list[Object]:
    """The objects given as dictionaries or YAML text, then those in the files. A folder stands for its own files."""
    documents = [parse(each, "definitions") if isinstance(each, str) else each for each in definitions]
    objects = objects_in(documents, "definitions")
    for path in map(Path, paths):
        files = sorted(each for each in path.iterdir() if each.suffix in _SUFFIXES) if path.is_dir() else [path]
        found = [obj for file in files for obj in objects_in(_documents(file), str(file))]
        if not found:
            raise Failure(blocker("no-objects", str(path), "There is no object here.", "Name YAML or JSON manifests."))
        objects += found
    return objects


def read_values(path: str) -> Object:
    documents = _documents(Path(path)) or [{}]
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise Failure(blocker("invalid-values", path, "A values file holds one dictionary.", "Correct the file."))
    return documents[0]


def _documents(path: Path) -> list[Any]:
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        fix = "A relative path starts in the role's or the playbook's files/ or own folder, or the working directory."
        raise Failure(blocker("file-unreadable", str(path), f"It cannot be read: {error.strerror}.", fix)) from None
