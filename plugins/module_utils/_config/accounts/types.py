"""The types of the accounts section. What they let through is safe in a line for sacctmgr."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.findings import Finding, Id
from ..._core.quoting import shown_key
from ..schema.containers import RAW
from ..schema.core import Invalid, Type, unknown_key
from ..schema.scalars import TEXT, Count, Duration, Text
from .columns import MEMORY_TRES, TRES, UNLIMITED, WALL, SacctmgrField, joined, seconds

# ASCII only: the database takes 'é' and 'e' for one name, so adding one user would overwrite the other.
NAME_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.@$-]{0,63}"
NAME_FORM = "a name of up to 64 ASCII letters, digits and . _ - @ $"
_LONGEST_SECONDS = 2**31 - 1


@dataclass(frozen=True)
class LowerCaseText(Text):
    """Text that Slurm keeps in lower case. It folds only ASCII letters."""

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        return super().parse(value, path, findings).encode().lower().decode()


USER = Text(NAME_PATTERN, NAME_FORM, "name")
NAME = LowerCaseText(NAME_PATTERN, NAME_FORM, "name")
REMARK = LowerCaseText(
    r"""[^\x00-\x1f\x7f-\x9f"'`\\|\ud800-\udfff\U00010000-\U0010ffff]{1,200}""",
    "a line of up to 200 characters with no quote, backslash, '|' or emoji",
)
SHARES = LowerCaseText(r"(?i:parent)|0|[1-9][0-9]{0,8}", "a whole number, or parent", "integer or `parent`")


@dataclass(frozen=True)
class Time(Duration):
    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        text = super().parse(value, path, findings)
        if text.lower() not in UNLIMITED and (len(text) > 30 or seconds(text) > _LONGEST_SECONDS):
            raise Invalid("This is longer than Slurm can store.", "Shorten it, or leave it out for no limit.")
        return text


@dataclass(frozen=True)
class Factor(Text):
    pattern: str = r"[0-9]{1,9}(\.[0-9]{1,6})?"
    form: str = "a number that is not negative, with up to six decimals"
    label: str = "number"
    json_type = ("string", "number")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        return super().parse(str(value) if isinstance(value, float) else value, path, findings)


_TRES_NAME = LowerCaseText(
    r"(?i:cpu|mem|node|billing|energy|(gres|license)/[a-z0-9_][a-z0-9_.:@-]{0,63})",
    "a TRES: cpu, mem, node, billing, energy, gres/NAME or license/NAME",
)
_MEMORY = Text(r"(?i:[0-9]{1,12}|[0-9]{1,6}(\.[0-9]{1,3})?[GTP]i?B?|[0-9]{1,12}Mi?B?)", "a size such as 512M or 64G")
_SHORT = {"peruser": "pu", "peraccount": "pa", "pernode": "pn", "perjob": "", "duration": "", "threshold": "thresh"}


def _short(key: str) -> str:
    """One form for sacctmgr's synonyms, such as MaxTRESPerUser and MaxTRESPU."""
    return re.sub("|".join(_SHORT), lambda match: _SHORT[match[0]], key.lower())


class Limits(Type):
    """Limits under sacctmgr's names. Unlimited is the same as left out, since Slurm cannot lift an inherited limit."""

    label = "map of sacctmgr limits"
    json_type = ("object", "null")

    def __init__(self, columns: Mapping[str, SacctmgrField]) -> None:
        self.columns = columns
        self._names = {_short(key): key for key in columns}

    def parse(self, value: Any, path: str, findings: list[Finding]) -> dict[str, str]:
        limits: dict[str, str] = {}
        for given, item in RAW.parse(value, path, findings).items():
            at = f"{path}.{shown_key(given)}"
            if not (key := self._names.get(_short(given))):
                findings.append(unknown_key(at, shown_key(given), self.columns))
            elif key in limits:
                raise Invalid(f"'{given}' and another key here both mean {key}.", "Keep one.", Id.DUPLICATE)
            elif item is not None:
                limits[key] = _Limit(self.columns[key]).read(item, at, findings, "")
        return {key: limit for key, limit in limits.items() if limit}


@dataclass(frozen=True)
class _Limit(Type):
    column: SacctmgrField

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        if _unlimited(value):
            return ""
        if self.column is TRES:
            return TRES.read(_tres(value, path, findings))
        return self.column.read(str((Time() if self.column is WALL else Count()).parse(value, path, findings)))


def _unlimited(value: Any) -> bool:
    return value is None or str(value).strip().lower() in (*UNLIMITED, "")


def _tres(value: Any, path: str, findings: list[Finding]) -> str:
    if not isinstance(value, Mapping):
        pairs = [pair.partition("=") for pair in TEXT.parse(value, path, findings).split(",")]
        if not all(count for _, _, count in pairs):
            raise Invalid("This does not name what it limits.", "Write a map such as {cpu: 64, gres/gpu: 8}.")
        value = {name: count for name, _, count in pairs}
    counts = {_TRES_NAME.parse(name, path, findings): count for name, count in value.items() if not _unlimited(count)}
    return joined(
        f"{name}={(_MEMORY if name in MEMORY_TRES else Count(0, 10**15)).parse(count, path, findings)}"
        for name, count in counts.items()
    )
