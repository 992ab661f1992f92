"""Conversions of a single value."""

import re
from datetime import datetime
from itertools import pairwise
from typing import Any

from cronsim import CronSim, CronSimError

from ....._core.findings import Id
from .rows import Unconvertible

AFFINITY_KINDS = {"nodeAffinity", "podAffinity", "podAntiAffinity"}

_WEEK_MINUTES = 7 * 24 * 60
_MACROS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0"}
_EVERY = re.compile(r"@every (?:(\d{1,6})h)?(?:(\d{1,6})m)?(?:(\d{1,9})s)?")
_EVEN_SCHEDULE = "Give a schedule that runs at even intervals, such as '*/5 * * * *'."


def seconds(schedule: Any) -> int:
    """The interval of a CronJob's schedule, if it has just one."""
    text = " ".join(str(schedule).split())
    if every := _EVERY.fullmatch(text):
        total = sum(int(count or 0) * unit for count, unit in zip(every.groups(), (3600, 60, 1), strict=True))
        if total:
            return total
    reason = "The schedule does not run at even intervals, and 8.x takes only an interval."
    uneven = Unconvertible(Id.UNEVEN_SCHEDULE, reason, _EVEN_SCHEDULE)
    invalid = Unconvertible(Id.INVALID_SCHEDULE, "This is not a cron expression of five fields.", _EVEN_SCHEDULE)
    if text in ("@monthly", "@yearly", "@annually"):
        raise uneven
    text = _MACROS.get(text, text).replace("?", "*")
    if len(text.split()) != 5:
        raise invalid
    try:
        cron = CronSim(text, datetime(2001, 1, 1))
    except CronSimError:
        raise invalid from None
    plain_weekdays = [day for day in cron.weekdays if isinstance(day, int)]
    if cron.days != set(range(1, 32)) or len(cron.months) < 12 or len(plain_weekdays) < len(cron.weekdays):
        raise uneven
    # Cron runs on a day that fits either day field when both are spelled out, and every day of the month fits.
    weekdays = {day % 7 for day in plain_weekdays} if cron.day_and else range(7)
    runs = sorted((day * 24 + hour) * 60 + minute for day in weekdays for hour in cron.hours for minute in cron.minutes)
    gaps = {later - earlier for earlier, later in pairwise([*runs, runs[0] + _WEEK_MINUTES])}
    if len(gaps) > 1:
        raise uneven
    return int(gaps.pop()) * 60


def affinity(selector: Any) -> Any:
    """A full affinity object, from one, from match expressions, or from a map of labels."""
    if isinstance(selector, dict) and selector.keys() <= AFFINITY_KINDS:
        return selector
    if isinstance(selector, dict) and "operator" in selector:
        selector = [selector]
    elif isinstance(selector, dict) and "matchExpressions" in selector:
        selector = selector["matchExpressions"] if len(selector) == 1 else None
    elif isinstance(selector, dict) and all(map(_is_label_value, selector.values())):
        selector = [{"key": key, "operator": "In", "values": listed(value)} for key, value in selector.items()]
    if not (isinstance(selector, list) and all(map(_is_expression, selector))):
        reason = "This is neither a list of match expressions nor an affinity object."
        fix = "Write it as a Kubernetes affinity object, starting with nodeAffinity."
        raise Unconvertible(Id.UNKNOWN_AFFINITY, reason, fix)
    terms = [{"matchExpressions": selector}]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def _is_expression(value: Any) -> bool:
    return isinstance(value, dict) and {"key", "operator"} <= set(value)


def _is_label_value(value: Any) -> bool:
    return all(isinstance(item, str) for item in listed(value))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def text(value: Any, *, yes: str, no: str) -> str:
    """A value as a configuration file spells it, a list with commas."""
    if isinstance(value, bool):
        return yes if value else no
    if isinstance(value, list):
        return ",".join(text(item, yes=yes, no=no) for item in value if item is not None)
    if isinstance(value, dict):
        raise Unconvertible(Id.WRONG_TYPE, "It holds a map where text is needed.", "Give text, a number or a list.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def mysql_settings(config: Any) -> dict[str, str | None]:
    if not isinstance(config, dict):
        raise Unconvertible(Id.WRONG_TYPE, "It must be a map of MySQL settings.", "Write one 'name: value' a line.")
    return {name: None if value is None else text(value, yes="ON", no="OFF") for name, value in config.items()}
