"""Findings for a configuration that a daemon would refuse to start with."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from ..._core.findings import Finding, Id, as_warning, blocker, warning
from .combinations import RULES
from .keys import IGNORED_FROM, RELEASES, REMOVED, keys_of
from .syntax import INCLUDE, Configuration, ConfSetting, Place
from .values import nearest, problem

_SECTIONS = {
    Place.SLURM: "slipway_slurm_conf",
    Place.SLURMDBD: "slipway_database.conf",
    Place.CGROUP: "slipway_cgroup_conf",
    Place.PARTITION: "the conf of a partition",
    Place.NODE: "the conf of a node group",
}
_ALSO_READS = {Place.SLURM: Place.CGROUP, Place.PARTITION: Place.SLURM, Place.NODE: Place.SLURM}
"""The place whose keys the rules of another read too."""


def check(configuration: Configuration) -> list[Finding]:
    return list(dict.fromkeys(finding for _, finding in by_setting(configuration)))


def by_setting(configuration: Configuration) -> Iterator[tuple[ConfSetting, Finding]]:
    """Each finding with the setting at fault. What the platform adds is judged only in combination."""
    faulty: list[ConfSetting] = []
    for setting in (each for each in configuration.settings if each.path and each.key != INCLUDE):
        judged = (_judge(configuration, setting, release) for release in _readers(configuration, setting.place))
        if finding := next(filter(None, judged), None):
            faulty.append(setting)
            yield setting, finding
    yield from _combinations(configuration, faulty)
    yield from _gres_lines(configuration)


def by_name(finding: Finding, key: str) -> Finding:
    """The same blocker, which the user may accept for this key alone."""
    return replace(finding, allow_keys=(f"{finding.id}:{key}",))


def _readers(configuration: Configuration, place: Place) -> list[str]:
    """The releases that read a setting. One outside the tables counts as the nearest one in them."""
    given = configuration.slurmdbd_releases if place is Place.SLURMDBD else configuration.releases
    return sorted({min(max(each, RELEASES[0]), RELEASES[-1]) for each in given or RELEASES[-1:]})


def _judge(configuration: Configuration, setting: ConfSetting, release: str) -> Finding | None:
    lower, path = setting.key.lower(), setting.path
    if not lower:
        reason = f"Slurm would stop at text in {setting.place} that is not Key=value."
        fix = "Put a value that has spaces in double quotes, and give every key a value."
        return by_name(blocker(Id.INVALID_SLURM_VALUE, path, reason, fix), setting.source[-1] if setting.source else "")
    if setting.place is Place.SLURM and lower in configuration.own_keys:
        return None
    if not (key := keys_of(setting.place).get(lower)) or not key.is_in(release):
        return _unknown(setting, release)
    if key.kind == "ignored" or release >= IGNORED_FROM.get(lower, "99"):
        return warning(Id.IGNORED_SLURM_KEY, path, f"Slurm {release} ignores {key.name}.", "Remove it.")
    if found := problem(key, setting.value, release):
        finding = blocker(Id.INVALID_SLURM_VALUE, path, found.reason, found.fix)
        if key.kind == "unchecked words":  # Slurm starts, and sets nearly every flag of the key.
            return as_warning(finding)
        return by_name(finding, setting.key) if found.depends_on_build else finding
    if (fixed := configuration.fixed.get((setting.place, lower), setting.value)) != setting.value:
        reason = f"The operator sets {key.name} to {fixed}, and its pods, Services or client depend on that."
        return by_name(blocker(Id.OPERATOR_SLURM_KEY, path, reason, "Remove it."), setting.key)
    folders = configuration.slurmdbd_folders
    if lower == "archivedir" and folders and not any(map(PurePosixPath(setting.value).is_relative_to, folders)):
        reason = "slurmdbd stops unless this folder exists and it can write there, and no volume of its pod holds it."
        fix = "Mount a volume there, through accounting in slipway_overrides."
        return by_name(blocker(Id.INVALID_SLURM_VALUE, path, reason, fix), setting.key)
    return None


def _unknown(setting: ConfSetting, release: str) -> Finding:
    name, place, lower = setting.key[:80], setting.place, setting.key.lower()
    key = keys_of(place).get(lower)
    if key and key.since > release:
        reason = f"{key.name} is new in Slurm {key.since}, and Slurm {release} reads {place} here and would stop at it."
        fix = f"Add it once every daemon runs {key.since} or later."
    elif places := [
        each for each in (*_SECTIONS, Place.GRES) if each is not place and not key and lower in keys_of(each)
    ]:
        reason = f"{name} is a key of {' and of '.join(places)}, and Slurm would stop at it in {place}."
        fix = f"Move it to {' or '.join(_SECTIONS.get(each, each) for each in places)}."
        return blocker(Id.MISPLACED_SLURM_KEY, setting.path, reason, fix)
    elif lower in REMOVED:
        reason = f"{name} has been removed, and Slurm {release} would stop at it."
        return blocker(Id.REMOVED_SLURM_KEY, setting.path, reason, REMOVED[lower])
    else:
        close = nearest(name, (each for each in keys_of(place).values() if each.is_in(release)))
        reason = f"Slurm {release} has no key {name} in {place}, and would stop at it."
        fix = f"The nearest key is {close}." if close else "Remove it."
    return by_name(blocker(Id.UNKNOWN_SLURM_KEY, setting.path, reason, f"{fix} A patched Slurm may know it."), name)


def _lines(configuration: Configuration, place: Place) -> list[dict[str, ConfSetting]]:
    """The final settings of each line of a place, or of the whole file."""
    lines: dict[str, dict[str, ConfSetting]] = defaultdict(dict)
    for each in (each for each in configuration.settings if each.place is place):
        lines[each.line][each.key.lower()] = each
    return list(lines.values())


def _combinations(
    configuration: Configuration, faulty: Collection[ConfSetting]
) -> Iterator[tuple[ConfSetting, Finding]]:
    """The findings of the rules between keys. Where some settings are unknown, a rule needs all its keys given."""
    whole = configuration.complete and all(each.key != INCLUDE for each in configuration.settings)
    for place, rules in RULES.items():
        other_file = configuration.final(_ALSO_READS[place]) if place in _ALSO_READS else {}
        newest = _readers(configuration, place)[-1]
        for line in _lines(configuration, place):
            line = {**other_file, **line}
            values = {key: each.value for key, each in line.items()}
            for rule in (each for each in rules if each.since <= newest):
                keys = rule.keys.lower().split()
                involved = [line[key] for key in keys if key in line]
                given = next((each for each in involved if each.path), None)
                known = whole or place not in _ALSO_READS or len(involved) == len(keys)
                if given and known and not any(each in faulty for each in involved) and rule.is_broken(values):
                    reason = f"{rule.reason} Slurm would not start."
                    yield given, by_name(blocker(Id.CONFLICTING_SLURM_KEYS, given.path, reason, rule.fix), given.key)


def _gres_lines(configuration: Configuration) -> Iterator[tuple[ConfSetting, Finding]]:
    for line in _lines(configuration, Place.GRES):
        keys = [key for key in line if key != "autodetect"]
        if keys and keys[0] in keys_of(Place.GRES) and keys[0] not in ("name", "nodename"):
            first = line[keys[0]]
            reason = f"In gres.conf, {first.line} starts with {first.key}, and slurmd would stop at it."
            yield first, blocker(Id.INVALID_SLURM_VALUE, first.path, reason, "Start the line with Name or NodeName.")
