"""Reads what a database holds: its definitions, the checksums of its rows, and its free space. Nothing here writes."""

from collections import defaultdict
from collections.abc import Sequence

from ...._clients.mysql import SqlDatabase, identifier
from .catalog import Catalog, Sum, Table, TableColumn

_VARIABLES = ("version", "datadir", "read_only", "log_bin", "sql_require_primary_key", "innodb_force_primary_key")
_NUMBERS = ("tinyint", "smallint", "mediumint", "int", "bigint", "decimal")
_LARGE = ("mediumtext", "longtext", "mediumblob", "longblob", "json")
_BASE_TABLES = "AND table_type = 'BASE TABLE'"
# MySQL keeps a table's size for a day. MariaDB passes over a comment for this version.
_SESSION = "SET sql_mode = '', time_zone = '+00:00'; /*!80003 SET information_schema_stats_expiry = 0 */;"


def read_catalog(database: SqlDatabase) -> Catalog:
    def listing(columns: str, view: str, key: str = "table_schema", more: str = "") -> str:
        return f"SELECT {columns} FROM information_schema.{view} WHERE {database.named_by(key)} {more};"

    variables, collations, default, tables, columns, keyed, *others = database.queries(
        f"{_SESSION} SHOW GLOBAL VARIABLES WHERE variable_name IN {_VARIABLES};",
        "SELECT * FROM information_schema.collation_character_set_applicability;",
        listing("default_collation_name", "schemata", "schema_name"),
        listing("table_name, table_collation, IFNULL(data_length + index_length, 0)", "tables", more=_BASE_TABLES),
        listing("table_name, column_name, data_type", "columns", more="ORDER BY ordinal_position"),
        listing("table_name", "statistics", more="AND index_name = 'PRIMARY'"),
        listing("table_type, table_name", "tables", more="AND table_type <> 'BASE TABLE'"),
        listing("routine_type, routine_name", "routines", "routine_schema"),
        listing("'trigger', trigger_name", "triggers", "trigger_schema"),
        listing("'event', event_name", "events", "event_schema"),
    )
    shows = "".join(f"SHOW CREATE TABLE {database.table(row[0])};" for row in tables)
    definitions = {row[0]: row[1] for row in database.query(_SESSION + shows)} if tables else {}
    by_table = defaultdict(list)
    for table, *column in columns:
        by_table[table].append(TableColumn(*column))
    return Catalog(
        {row[0]: row[1] for row in variables},
        # Since 10.10, MariaDB has a collation's whole name in a third column.
        {row[2 if len(row) > 2 else 0]: row[1] for row in collations},
        default[0][0] if default else "",
        [
            Table(name, definitions[name], collation, int(size), by_table[name], [name] in keyed)
            for name, collation, size in sorted(tables)
        ],
        [(kind.lower(), name) for rows in others for kind, name in rows],
    )


def read_sums(database: SqlDatabase, tables: Sequence[Table]) -> dict[str, Sum]:
    """Each table's row count, and the sum of 60 bits of each row's SHA-256.

    CHECKSUM TABLE depends on how a server stores its rows, and MySQL 9.6 has neither MD5 nor SHA1. Unlike in an
    exclusive or, two equal rows do not cancel out.
    """
    queries = "".join(
        f"SELECT COUNT(*), IFNULL(SUM(CAST(CONV(LEFT(SHA2(CONCAT_WS(',', {', '.join(map(_cell, table.columns))}), 256),"
        f" 15), 16, 10) AS UNSIGNED)), 0) FROM {database.table(table.name)};\n"
        for table in tables
    )
    answers = database.query(_SESSION + queries)
    return {table.name: Sum(int(rows), checksum) for table, (rows, checksum) in zip(tables, answers, strict=True)}


def _cell(column: TableColumn) -> str:
    """The stored bytes, in a form that tells NULL from any text, and where one cell ends."""
    name = identifier(column.name)
    if column.type in _NUMBERS:
        return f"IFNULL(CAST({name} AS BINARY), 'NULL')"
    if column.type in ("float", "double"):  # The two write them differently as text, and a point has their bits.
        return f"IFNULL(CAST(HEX(POINT({name} + 0, 0)) AS BINARY), 'NULL')"
    if column.type in _LARGE:  # A row's text may be no longer than a packet.
        return f"IFNULL(CAST(SHA2({name}, 256) AS BINARY), 'NULL')"
    return f"IFNULL(LENGTH({name}), 'NULL'), CAST({name} AS BINARY)"


def free_space(database: SqlDatabase, catalog: Catalog) -> int:
    """The server's free bytes. The database's shell must be in the server's own container."""
    answer = database.shell.text('df -Pk -- "$1"', catalog.variables["datadir"])
    return int(answer.split()[-3]) * 1024


def other_sessions(database: SqlDatabase) -> int:
    """The number of other sessions in the database. A login always sees those of its own user."""
    others = f"{database.named_by('db')} AND id <> CONNECTION_ID()"
    return int(database.query(f"SELECT COUNT(*) FROM information_schema.processlist WHERE {others};")[0][0])
