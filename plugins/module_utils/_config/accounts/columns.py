"""sacctmgr's settings, each with one spelling for a value, so that equal values compare equal.

sacctmgr prints few values as they were written: `90` comes back as `01:30:00`, and `1536` as `1.50G`.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

Settings = Mapping[str, str]
"""Values by sacctmgr's key. What is left out is inherited, unlimited or Slurm's default."""

UNLIMITED = ("-1", "unlimited", "infinite", "none")
MEMORY_TRES = ("mem", "gres/gpumem")


def seconds(time: str) -> int:
    """The seconds in a time written as M, M:S, H:M:S, D-H, D-H:M or D-H:M:S."""
    days, dash, clock = time.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if dash or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def _clock(total: int) -> str:
    days, rest = divmod(total, 86400)
    return f"{f'{days}-' if days else ''}{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def _time(text: str) -> str:
    return "" if text.lower() in UNLIMITED else _clock(seconds(text))


def _whole_minutes(text: str) -> str:
    return "" if text.lower() in UNLIMITED else _clock(-(-seconds(text) // 60) * 60)


def _number(text: str) -> str:
    return f"{float(text):.6f}".rstrip("0").rstrip(".")


def words(text: str) -> frozenset[str]:
    return frozenset(filter(None, text.split(",")))


def joined(items: Iterable[str]) -> str:
    return ",".join(sorted(set(items)))


def _sorted(text: str) -> str:
    return joined(words(text))


def tres_of(text: str) -> dict[str, str]:
    return {name: count for name, _, count in (pair.partition("=") for pair in words(text))}


def _tres(text: str) -> str:
    counts = tres_of(text).items()
    return joined(f"{name}={_mebibytes(count) if name in MEMORY_TRES else count}" for name, count in counts)


def _mebibytes(size: str) -> str:
    if not (match := re.fullmatch(r"([0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:([MGTP])(?:I?B?))?", size.upper())):
        raise ValueError(f"{size!r} is not a size")
    return f"{int(Decimal(match[1]) * 1024 ** 'MGTP'.index(match[2] or 'M'))}M"


@dataclass(frozen=True)
class SacctmgrField:
    """One setting of sacctmgr. It prints `unset` where nothing is set, and `clear` takes a setting away."""

    spell: Callable[[str], str] = str
    unset: str = ""
    clear: str = "-1"

    def read(self, text: str) -> str:
        value = self.spell(text) if text else ""
        return "" if value == self.unset else value


COUNT, WALL, TRES = SacctmgrField(), SacctmgrField(_whole_minutes), SacctmgrField(_tres)
_NAMES = SacctmgrField(_sorted, clear="")

# The manual has MinPrioThreshold, which sacctmgr takes in a format but not as a setting.
_SHARED_LIMITS = {
    **dict.fromkeys(("GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "MinPrioThresh"), COUNT),
    **dict.fromkeys(("GrpWall", "MaxWall"), WALL),
    **dict.fromkeys(("GrpTRES", "GrpTRESMins", "GrpTRESRunMins", "MaxTRES", "MaxTRESMins", "MaxTRESPerNode"), TRES),
}
ASSOCIATION_LIMITS = {**_SHARED_LIMITS, **dict.fromkeys(("MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"), COUNT)}
_PER_USER_OR_ACCOUNT = {
    **dict.fromkeys(("MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"), COUNT),
    **dict.fromkeys(("MaxTRES", "MaxTRESRunMins"), TRES),
}
QOS_LIMITS = {
    **_SHARED_LIMITS,
    "MinTRES": TRES,
    **{f"{limit}Per{whom}": column for whom in ("User", "Account") for limit, column in _PER_USER_OR_ACCOUNT.items()},
}
ASSOCIATION = {
    "Fairshare": SacctmgrField(unset="1"),
    "Priority": COUNT,
    "QOS": _NAMES,
    "DefaultQOS": SacctmgrField(),
    **ASSOCIATION_LIMITS,
}
QOS = {
    "Priority": SacctmgrField(unset="0"),
    "Flags": SacctmgrField(_sorted),
    "Preempt": _NAMES,
    "PreemptMode": SacctmgrField(lambda text: _sorted(text.lower()), unset="cluster", clear="cluster"),
    "PreemptExemptTime": SacctmgrField(_time),
    # Written in seconds, and printed as a time.
    "GraceTime": SacctmgrField(lambda text: str(seconds(text)) if ":" in text else text, unset="0"),
    "UsageFactor": SacctmgrField(_number, unset="1"),
    "UsageThreshold": SacctmgrField(_number),
    "LimitFactor": SacctmgrField(_number),
    **QOS_LIMITS,
}


def spelt(columns: Mapping[str, SacctmgrField], values: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {key: value for key, text in values if text and (value := columns[key].read(text))}


def assignments(columns: Mapping[str, SacctmgrField], old: Settings, new: Settings) -> str:
    """The sacctmgr arguments that turn `old` into `new`, as far as `columns` goes."""
    return " ".join(
        f"{key}={_assigned(column, old.get(key, ''), new.get(key, ''))}"
        for key, column in columns.items()
        if old.get(key) != new.get(key)
    )


def _assigned(column: SacctmgrField, old: str, new: str) -> str:
    if column is TRES:
        # A TRES that is not named keeps its limit.
        counts = dict.fromkeys(tres_of(old), "-1") | tres_of(new)
        return joined(f"{name}={count}" for name, count in counts.items())
    return new or column.clear


def tres_in(settings: Iterable[Settings]) -> set[str]:
    return {name for each in settings for key, value in each.items() if "TRES" in key for name in tres_of(value)}
