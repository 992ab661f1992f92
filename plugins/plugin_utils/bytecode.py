"""A bytecode cache for this collection. Ansible's own loader compiles each file anew in every run.

The finder answers only for this collection's modules. The cache is in Ansible's home folder, since
`ansible-galaxy collection verify` takes a __pycache__ for tampering.
"""

import hashlib
import marshal
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import MAGIC_NUMBER, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from ansible import constants

_PLUGINS = __name__.rsplit(".", 2)[0]
_CACHED = tuple(f"{_PLUGINS}.{folder}." for folder in ("module_utils", "modules", "plugin_utils"))


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith(_CACHED) and path:
            stem = Path(path[0], name.rpartition(".")[2])
            for file in (f"{stem}.py", f"{stem}/__init__.py"):
                if Path(file).is_file():
                    return spec_from_file_location(name, file, loader=_Loader(name, file))
        return None


class _Loader(SourceFileLoader):
    """Loads code from the cache. An entry starts with a digest of source and code, so a stale or torn one fails."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        name = f"{fullname.removeprefix(f'{_PLUGINS}.')}.{sys.implementation.cache_tag}"
        entry = Path(constants.ANSIBLE_HOME, "slipway.slurm", "bytecode", name)

        def digest(dumped: bytes) -> bytes:
            origin = MAGIC_NUMBER + bytes([sys.flags.optimize]) + os.fsencode(self.path)
            return hashlib.sha256(origin + source + dumped).digest()

        with suppress(OSError):
            stored = entry.read_bytes()
            if stored[:32] == digest(stored[32:]):
                code: CodeType = marshal.loads(stored[32:])
                return code
        code = self.source_to_code(source, self.path)
        if not sys.dont_write_bytecode:
            with suppress(OSError):  # As with Python's own cache, a folder that cannot be written only costs time.
                entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                dumped = marshal.dumps(code)
                entry.write_bytes(digest(dumped) + dumped)
        return code
