"""One MariaDB or MySQL database, through the client programs in a container."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from .._core.findings import Failure, Id, blocker
from .._slurm.mysql_login import LOGIN, untrusted
from .pod_exec import Feed, PodExec, ScriptError, Write

_CLIENTS = f"""{LOGIN}
export MYSQL_PWD="$secret"
login+=(--default-character-set=utf8mb4 --max-allowed-packet=1G)
if [ "$client" = mariadb ]; then
  dump=(mariadb-dump "${{login[@]}}")
else
  dump=(mysqldump "${{login[@]}}" --set-gtid-purged=OFF --column-statistics=0)
fi
"""
# With --binary-mode the client obeys none of its own commands in the input, such as the one that starts a shell.
_SQL = _CLIENTS + '"$client" "${login[@]}" --batch --binary-mode --skip-column-names --skip-reconnect'
# No routines: slurmdbd makes its own at each start.
_DUMP = _CLIENTS + '"${dump[@]}" --single-transaction --quick --hex-blob --no-tablespaces --skip-triggers "${@:5}"'
# Without locks, so that loading them takes no more privileges than slurmdbd has.
_ROWS_ONLY = ("--no-create-info", "--skip-add-locks", "--skip-disable-keys", "--skip-comments")
# MariaDB starts a dump with a command for its own client, which MySQL's and older ones refuse.
_SANDBOX_MODE = re.compile(rb"\A/\*M?!999999\\- enable the sandbox mode \*/ *")
_ESCAPES = {"0": "\0", "n": "\n", "t": "\t", "\\": "\\"}


class DatabaseError(Failure):
    def __init__(self, database: SqlDatabase, said: str) -> None:
        fix = "Check the database's health, its free space and slurmdbd's login, then run again."
        refused = database.ca_file and untrusted(f"{database.host}:{database.port}", said)
        super().__init__(refused or blocker(Id.DATABASE_FAILED, str(database), f"Its client says: {said}.", fix))
        self.said = said


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    """The text as an SQL expression that means the same in every SQL mode."""
    return f"CONVERT(X'{text.encode().hex()}' USING utf8mb4)"


@dataclass(frozen=True)
class SqlDatabase:
    """A database and its login. Neither the password nor any SQL is on a command line."""

    shell: PodExec
    host: str
    port: int
    user: str
    password: bytes = field(repr=False)
    name: str
    ca_file: str = ""
    """A path in the container. With it, the server must show a certificate for `host` from that CA."""

    def __str__(self) -> str:
        return f"Database {self.name} (through {self.shell})"

    def trusting(self, ca: bytes, file: str) -> SqlDatabase:
        """The same database, checked against a CA that is written to `file`. A bundle is too long for an argument."""
        self.shell.text('head -c "$1" >"$2"', str(len(ca)), file, stdin=ca)
        return replace(self, ca_file=file)

    def query(self, sql: str) -> list[list[str]]:
        """The rows of statements that each end in a semicolon. No database is selected: ours may not exist yet."""
        output = self._text(_SQL, stdin=sql.encode())
        return [[_unescaped(cell) for cell in line.split("\t")] for line in output.split("\n")[:-1]]

    def queries(self, *sql: str) -> list[list[list[str]]]:
        """The rows of each, in one session."""
        mark = secrets.token_hex(16)
        answers: list[list[list[str]]] = [[]]
        for row in self.query(f"\nSELECT '{mark}';\n".join(sql)):
            if row == [mark]:
                answers.append([])
            else:
                answers[-1].append(row)
        return answers

    def table(self, name: str) -> str:
        return f"{identifier(self.name)}.{identifier(name)}"

    def named_by(self, column: str) -> str:
        """The condition that a column of information_schema names this database."""
        return f"CAST({column} AS BINARY) = {literal(self.name)}"

    def server(self) -> str:
        return self.query("SELECT VERSION();")[0][0]

    def tables(self) -> list[str]:
        where = f"{self.named_by('table_schema')} AND table_type = 'BASE TABLE'"
        return sorted(row[0] for row in self.query(f"SELECT table_name FROM information_schema.tables WHERE {where};"))

    def dump(self) -> Iterator[bytes]:
        """Every table as of one moment, without locking any."""
        return _portable(self._run(_DUMP, "--", self.name))

    def dump_rows(self, tables: Sequence[str]) -> Iterator[bytes]:
        """The rows of some tables as of one moment, without their definitions."""
        return _portable(self._run(_DUMP, *_ROWS_ONLY, "--", self.name, *tables))

    def load(self, dump: Feed, spared: Collection[str] = ()) -> None:
        """Replaces every table but the `spared` by those of a dump. Nothing else may be using the database."""
        name, mark = identifier(self.name), secrets.token_hex(16)
        # The client of a run that was killed may still be working through what it was sent.
        lock = f"DO GET_LOCK('slipway-{self.name.encode().hex()[:56]}', {int(self.shell.timeout)});\n"
        self.query(lock)
        drops = "".join(f"DROP TABLE IF EXISTS {identifier(each)};\n" for each in self.tables() if each not in spared)
        start = f"{lock}CREATE DATABASE IF NOT EXISTS {name};\nUSE {name};\nSET foreign_key_checks = 0;\n{drops}"

        def feed(write: Write) -> None:
            write(start.encode())
            dump(write)
            write(f"\nSELECT '{mark}';\n".encode())

        if not self._text(_SQL, feed).endswith(f"{mark}\n"):
            raise DatabaseError(self, "nothing, though it did not reach the end of the dump")

    def _text(self, script: str, feed: Feed | None = None, stdin: bytes = b"") -> str:
        return b"".join(self._run(script, feed=feed, stdin=stdin)).decode(errors="replace")

    def _run(self, script: str, *more: str, feed: Feed | None = None, stdin: bytes = b"") -> Iterator[bytes]:
        login = (self.host, str(self.port), self.user, self.ca_file)
        try:
            yield from self.shell.stream(script, *login, *more, secret=self.password, stdin=stdin, feed=feed)
        except ScriptError as error:
            # Before its error, the client quotes the statement, which may hold a password or users' records.
            raise DatabaseError(self, re.sub(r"^.*-{14} (?=ERROR)", "", error.said)) from None


def _portable(dump: Iterator[bytes]) -> Iterator[bytes]:
    start = b""
    for data in dump:
        if b"\n" in (start := start + data):
            break
    yield _SANDBOX_MODE.sub(b"", start)
    yield from dump


def _unescaped(cell: str) -> str:
    return re.sub(r"\\([0nt\\])", lambda match: _ESCAPES[match[1]], cell)
