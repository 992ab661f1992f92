"""Reads manifests and values from files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._core import helm_values
from .._core.findings import Failure, Id, blocker
from .._core.objects import Object
from .._kubernetes.manifests import MAX_BYTES, objects_in, parse

_SUFFIXES = (".yaml", ".yml", ".json")


def read_objects(definitions: Sequence[Any], paths: Sequence[str]) -> list[Object]:
    """The objects given as dictionaries or YAML text, then those in the files. A folder stands for its own files."""
    documents = [parse(each, "definitions") if isinstance(each, str) else each for each in definitions]
    objects = objects_in(documents, "definitions")
    for path in map(Path, paths):
        files = sorted(each for each in path.iterdir() if each.suffix in _SUFFIXES) if path.is_dir() else [path]
        found = [obj for file in files for obj in _objects(file)]
        if not found:
            raise Failure(blocker(Id.NO_OBJECTS, str(path), "There is no object here.", "Name YAML or JSON manifests."))
        objects += found
    return objects


def read_values(path: str) -> helm_values.Document:
    return helm_values.read_saved(path, _content(Path(path), helm_values.MAX_BYTES))


def _objects(path: Path) -> list[Object]:
    return objects_in(parse(_content(path, MAX_BYTES), str(path)), str(path))


def _content(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        fix = f"Name a file that you may read. A relative path may start at {Path.cwd()}."
        raise Failure(blocker(Id.FILE_UNREADABLE, str(path), f"It cannot be read: {error.strerror}.", fix)) from None
