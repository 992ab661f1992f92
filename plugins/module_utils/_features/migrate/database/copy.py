"""Copies one database into another server, and compares the two. The source is only ever read.

Until a copy goes into service it has the table `slipway_copy`, whose one row has the `format` 1 and names the `owner`.
By that a later run knows a half copy of its own from somebody's data.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ...._clients.kube.api import in_parallel
from ...._clients.mysql import DatabaseError, SqlDatabase, identifier, literal
from ...._clients.pod_exec import Write
from ...._core.findings import Failure, Finding, Id, blocker, hazard
from ...._core.users import shown
from ...._core.wording import listed
from . import catalog
from .catalog import PATH, Catalog, Sum
from .catalog_queries import read_catalog, read_sums

MARK = "slipway_copy"
FORMAT = 1
_ROUTINE = "slipway_trial"
# In strict mode MySQL refuses the empty defaults that slurmdbd gives TEXT columns. slurmdbd runs in this mode too.
_MODE = "SET sql_mode = 'NO_ENGINE_SUBSTITUTION';\n"


def digest(sums: Mapping[str, Sum]) -> str:
    """The SHA-256 of the tables' sums. It is stored, so what it covers never changes."""
    pairs = {name: [each.rows, each.checksum] for name, each in sums.items()}
    return hashlib.sha256(json.dumps(pairs, sort_keys=True).encode()).hexdigest()


def contents(database: SqlDatabase) -> Catalog:
    return _unmarked(read_catalog(database))


def _unmarked(found: Catalog) -> Catalog:
    return replace(found, tables=[table for table in found.tables if table.name != MARK])


def _is_claimed(target: SqlDatabase, owner: str) -> bool:
    return MARK in target.tables() and [owner] in target.query(f"SELECT owner FROM {target.table(MARK)};")


def review_existing_tables(target: SqlDatabase, found: Catalog, owner: str, where: str, previous: str) -> list[Finding]:
    """A finding if the target has tables of its own. `previous` is the digest of what an earlier move left there."""
    tables = _unmarked(found).tables
    if not tables or _is_claimed(target, owner):
        return []
    if previous and digest(read_sums(target, tables)) == previous:
        reason = f"{where} holds the records as they were when they moved away from it, and the copy replaces them."
        fix = "Dump them first, if they are still of use."
        return [hazard(Id.REPLACES_OLD_DATABASE, PATH, reason, fix, subject=target.name, destroys_data=True)]
    reason = f"{where} holds {len(tables)} tables: {listed((shown(table.name) for table in tables), 3)}."
    fix = "Name an empty database. If these are the cluster's records already, run create and accept database-moved."
    return [blocker(Id.DATABASE_TARGET_NOT_EMPTY, PATH, reason, fix)]


@dataclass(frozen=True)
class Copy:
    """A copy from one database into another. `owner` names the cluster, and `where` the target."""

    source: SqlDatabase
    target: SqlDatabase
    owner: str
    where: str

    @cached_property
    def _original(self) -> Catalog:
        return contents(self.source)

    def review(self, free_bytes: Callable[[Catalog], int | None], previous: str = "") -> list[Finding]:
        """What stands in the way of the copy. It writes nothing. `free_bytes` is the target's free space."""
        if MARK in self.source.tables():  # Under another name, it would pass for a target that may be emptied.
            reason = f"The source has the table {MARK} of an abandoned move, so it cannot be told from a half copy."
            return [blocker(Id.DATABASE_MARKED, PATH, reason, "Drop that table, then run again.")]
        source, target = self._original, read_catalog(self.target)
        free = free_bytes(target)
        return [
            *catalog.review_source(source, "The source"),
            *catalog.review_target(source, target, self.where),
            *catalog.review_space(source, free and free + target.size, target.is_on("log_bin"), self.where),
            *review_existing_tables(self.target, target, self.owner, self.where, previous),
        ]

    def claim(self) -> None:
        """Marks the target, and tries there what the copy and slurmdbd will do. The source may be in use."""
        mark, routine = self.target.table(MARK), self.target.table(_ROUTINE)
        trial = (
            f"UPDATE {mark} SET format = format; DELETE FROM {mark} WHERE FALSE; ALTER TABLE {mark} COMMENT '';"
            f"DROP PROCEDURE IF EXISTS {routine}; CREATE PROCEDURE {routine}() DO 1; CALL {routine}();"
            f"DROP PROCEDURE {routine};"
        )
        try:
            self.target.query(
                f"CREATE DATABASE IF NOT EXISTS {identifier(self.target.name)};"
                f"CREATE TABLE IF NOT EXISTS {mark} (format INT PRIMARY KEY, owner TEXT) ENGINE=InnoDB;"
                f"REPLACE INTO {mark} VALUES ({FORMAT}, {literal(self.owner)}); {trial}"
            )
            definitions = self._definitions(self._original)
            self.target.load(lambda write: write(definitions), spared=[MARK])
        except DatabaseError as error:
            reason = f"{self.where} does not take what slurmdbd needs: {error.said}."
            fix = "Grant its login ALL on the database, or change the table that this names."
            raise Failure(blocker(Id.DATABASE_INCOMPATIBLE, PATH, reason, fix)) from None

    def _definitions(self, source: Catalog) -> bytes:
        """The SQL that makes the tables, and sets the source's default collation, which slurmdbd's procedures take."""
        target = read_catalog(self.target)
        collation = catalog.counterpart(source.collation, target.collations) or source.collation
        statements = [
            f"ALTER DATABASE {identifier(self.target.name)} COLLATE {identifier(collation)}",
            *(catalog.translated(table, target) for table in source.tables),
        ]
        return (_MODE + "".join(f"{statement};\n" for statement in statements)).encode()

    def fill(self, watch: Callable[[int], object] = int) -> None:
        """Copies every row, while nothing writes to the source. `watch` is told the bytes copied, and may raise."""
        if not _is_claimed(self.target, self.owner):
            reason = f"{self.where} is not the database that this move checked and marked."
            raise Failure(blocker(Id.DATABASE_TARGET_CHANGED, PATH, reason, "Run again, which checks it."))
        source = contents(self.source)
        definitions = self._definitions(source)

        def feed(write: Write) -> None:
            write(definitions)
            copied = 0
            for data in self.source.dump_rows([table.name for table in source.tables]):
                write(data)
                watch(copied := copied + len(data))

        self.target.load(feed, spared=[MARK])

    def compare(self) -> dict[str, Sum]:
        """Every table's count and checksum, if they are the same on both sides."""
        source, target = in_parallel(contents, (self.source, self.target))
        # By the source's columns, so that a copy which lacks one fails.
        originals = {table.name: table for table in source.tables}
        copies = [originals.get(table.name, table) for table in target.tables]
        reads = (partial(read_sums, self.source, source.tables), partial(read_sums, self.target, copies))
        sums, copied = in_parallel(lambda read: read(), reads)
        if found := catalog.differences(sums, copied):
            reason = f"The copy in {self.where} differs from the source: {listed(found)}."
            fix = "Make sure that nothing else writes to either database, then run again."
            raise Failure(blocker(Id.DATABASE_DIFFERS, PATH, reason, fix))
        return sums


def unmark(target: SqlDatabase) -> None:
    target.query(f"DROP TABLE IF EXISTS {target.table(MARK)};")
