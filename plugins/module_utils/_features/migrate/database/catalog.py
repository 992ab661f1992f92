"""What a MariaDB or MySQL server says of itself and of one database, and whether another could hold the same."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...._core.findings import Finding, Id, blocker, hazard, note
from ...._core.quantity import MI
from ...._core.users import shown
from ...._core.wording import listed

PATH = "slipway_database"
# slurmdbd makes these anew at each start, with its own login as their definer.
_SLURMS_OWN = ("get_parent_limits", "get_coord_qos", "get_lineage", "set_lineage")
_HEADROOM = 1.25
_UNICODE = re.compile(r"(?P<set>[a-z0-9]+)_(?:uca1400|0900)_(?:nopad_)?(?P<strength>a[is]_c[is]|bin)")
# Quoted text comes first, so that a word in a name, a default or a comment is passed over.
_DEFINITION = re.compile(
    r"""`(?:[^`]|``)*`|'(?:[^'\\]|\\.|'')*'"""
    r"|(?P<key>\bCOLLATE[ =]|\bCHARSET=|\bCHARACTER SET |\bENGINE=)(?P<name>\w+)"
    r"|(?P<aria> (?:PAGE_CHECKSUM|TRANSACTIONAL)=\d| ROW_FORMAT=(?:PAGE|FIXED))",
    re.DOTALL,
)


class TableColumn(NamedTuple):
    name: str
    type: str


@dataclass(frozen=True)
class Table:
    """One table. `size` is the server's estimate in bytes, with the indexes."""

    name: str
    definition: str
    collation: str
    size: int = 0
    columns: Sequence[TableColumn] = ()
    has_key: bool = True


@dataclass(frozen=True)
class Catalog:
    """A server's variables and collations, and one database's tables.

    `collation` is the database's default, and empty if it does not exist. `others` are its (kind, name) of views,
    triggers, events and routines. `collations` maps each that the server has to its character set.
    """

    variables: Mapping[str, str]
    collations: Mapping[str, str] = field(default_factory=dict, repr=False)
    collation: str = ""
    tables: Sequence[Table] = ()
    others: Sequence[tuple[str, str]] = ()

    @property
    def size(self) -> int:
        return sum(table.size for table in self.tables)

    def is_on(self, variable: str) -> bool:
        return self.variables.get(variable, "OFF") != "OFF"


class Sum(NamedTuple):
    """A table's row count and checksum. That depends neither on the rows' order nor on the kind of server."""

    rows: int
    checksum: str


def counterpart(collation: str, offered: Collection[str]) -> str | None:
    """The same collation, or the nearest of the same character set. Each vendor has its own for recent Unicode."""
    names = [collation]
    if match := _UNICODE.fullmatch(collation):
        charset, strength = match["set"], match["strength"]
        # Both have the 5.2.0 one, which like MariaDB's own ignores trailing spaces.
        older = [f"{charset}_unicode_520_ci"] if strength == "ai_ci" else []
        nopad = [f"{charset}_uca1400_nopad_{strength}", f"{charset}_0900_{strength}"]
        names += [*nopad, *older] if re.search("nopad|0900", collation) else [*older, *nopad]
        names += [f"{charset}_bin"] if strength in ("bin", "as_cs") else []
    spellings = (re.sub(r"^utf8(mb3)?_", prefix, name) for name in names for prefix in ("utf8mb3_", "utf8_"))
    return next((name for name in spellings if name in offered), None)


def translated(table: Table, target: Catalog) -> str:
    """The table's definition for the target, in InnoDB: a managed server may have no MyISAM, and MySQL has no Aria."""

    def word(match: re.Match[str]) -> str:
        key, name = match["key"], match["name"]
        if not key:
            return "" if match["aria"] else match[0]
        if key == "ENGINE=":
            return f"{key}InnoDB"
        if key.startswith("COLLATE"):
            return key + (counterpart(name, target.collations) or name)
        return key + ("utf8" if name == "utf8mb3" and name not in target.collations.values() else name)

    definition = table.definition
    # A server leaves out the collation that is its own default, which need not be the target's.
    if not any(each["key"] == "COLLATE=" for each in _DEFINITION.finditer(definition)):
        sets = (each for each in _DEFINITION.finditer(definition) if each["key"] == "CHARSET=")
        end = next((each.end() for each in sets), len(definition))
        definition = f"{definition[:end]} COLLATE={table.collation}{definition[end:]}"
    return _DEFINITION.sub(word, definition)


def _collations(source: Catalog) -> list[str]:
    words = (each for table in source.tables for each in _DEFINITION.finditer(table.definition))
    named = (each["name"] for each in words if (each["key"] or "").startswith("COLLATE"))
    return sorted({source.collation, *(table.collation for table in source.tables), *named} - {""})


def review_source(source: Catalog, where: str) -> Iterator[Finding]:
    if not source.tables:
        reason = f"{where} has no tables that slurmdbd's login can see."
        yield blocker(Id.DATABASE_NOT_FOUND, PATH, reason, "Check that slurmdbd and its database run.")
    if others := [f"{kind} {shown(name)}" for kind, name in source.others if name not in _SLURMS_OWN]:
        reason = f"Only tables are copied. These run as their definers, whom the target lacks: {listed(others, 30)}."
        yield hazard(Id.DATABASE_EXTRAS, PATH, reason, "Make them anew in the target afterwards.")


def review_target(source: Catalog, target: Catalog, where: str) -> Iterator[Finding]:
    if target.is_on("read_only"):
        yield blocker(Id.DATABASE_READ_ONLY, PATH, f"{where} is read-only, as a replica is.", "Name the primary.")
    keyless = [shown(table.name) for table in source.tables if not table.has_key]
    if keyless and (target.is_on("sql_require_primary_key") or target.is_on("innodb_force_primary_key")):
        reason = f"{where} takes no table without a primary key, and these have none: {listed(keyless)}."
        yield blocker(Id.DATABASE_INCOMPATIBLE, PATH, reason, "Give them one, or drop them if they are not Slurm's.")
    for collation in _collations(source):
        if not (other := counterpart(collation, target.collations)):
            reason = f"{where} has no collation like {collation}."
            yield blocker(Id.DATABASE_INCOMPATIBLE, PATH, reason, "Convert the tables to one that both servers have.")
        elif other.removeprefix("utf8mb3") != collation.removeprefix("utf8") and other != collation:
            reason = f"{where} lacks the collation {collation}, so the copy has {other}."
            yield note(Id.DATABASE_COLLATION, PATH, reason, "None: the stored text is the same.")


def review_space(source: Catalog, free: int | None, binary_log: bool, where: str) -> Iterator[Finding]:
    """A finding if the copy may not fit. A binary log holds every row once more, until it expires."""
    needed = -(-int(source.size * (_HEADROOM + binary_log)) // MI)
    reason = f"The copy needs about {needed} MiB{', with its binary log' if binary_log else ''}"
    if free is None:
        fix = "Check that first. If it runs out, slurmdbd goes on with the source."
        yield note(Id.DATABASE_SPACE_UNKNOWN, PATH, f"{reason}, and the free space of {where} cannot be seen.", fix)
    elif free < needed * MI:
        reason += f", and {where} has {free // MI} MiB."
        yield hazard(Id.DATABASE_SPACE, f"{PATH}.size", reason, "Give it a larger volume, or purge old records first.")


def differences(source: Mapping[str, Sum], target: Mapping[str, Sum]) -> list[str]:
    def difference(name: str) -> str:
        if name not in source or name not in target:
            return f"is only in the {'source' if name in source else 'copy'}"
        rows, copied = source[name].rows, target[name].rows
        return f"has {rows} rows, and its copy {copied}" if rows != copied else "has another checksum"

    names = sorted(name for name in {*source, *target} if source.get(name) != target.get(name))
    return [f"{shown(name)} {difference(name)}" for name in names]
