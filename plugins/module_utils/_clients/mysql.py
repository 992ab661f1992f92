"""One MariaDB or MySQL database, through the client programs in a container."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._model.findings import Failure, blocker
from .shell import Feed, ScriptError, Shell, Write

# Like slurmdbd, both clients take TLS where it is offered and do not check the certificate.
_CLIENTS = """
export MYSQL_PWD="$secret"
login=(--no-defaults --protocol=TCP --host="$1" --port="$2" --user="$3" --default-character-set=utf8mb4
  --max-allowed-packet=1G)
if command -v mariadb >/dev/null; then
  login+=(--skip-ssl-verify-server-cert) client=mariadb dump=(mariadb-dump "${login[@]}")
else
  login+=(--get-server-public-key) client=mysql
  dump=(mysqldump "${login[@]}" --set-gtid-purged=OFF --column-statistics=0)
fi
"""
# With --binary-mode the client obeys none of its own commands in the input, such as the one that starts a shell.
_SQL = _CLIENTS + '"$client" "${login[@]}" --batch --binary-mode --skip-column-names --skip-reconnect'
# No routines: slurmdbd makes its own at each start.
_DUMP = _CLIENTS + '"${dump[@]}" --single-transaction --quick --hex-blob --no-tablespaces --skip-triggers -- "$4"'
_ESCAPES = {"0": "\0", "n": "\n", "t": "\t", "\\": "\\"}


class DatabaseError(Failure):
    def __init__(self, database: Database, said: str) -> None:
        fix = "Check the database's health, its free space and slurmdbd's login, then run again."
        super().__init__(blocker("database-failed", str(database), f"Its client says: {said}.", fix))
        self.said = said


def identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Database:
    """Neither the password nor any SQL is on a command line."""

    shell: Shell
    host: str
    port: int
    user: str
    password: bytes = field(repr=False)
    name: str

    def __str__(self) -> str:
        return f"Database {self.name} (through {self.shell})"

    def query(self, sql: str) -> list[list[str]]:
        """Statements that each end in a semicolon. No database is selected, since ours may not exist yet."""
        # The script ends its own input, which an API server before 1.30 cannot do.
        text = sql.encode()
        output = self._text(f"head -c {len(text)} | ({_SQL})", stdin=text)
        return [[_unescaped(cell) for cell in line.split("\t")] for line in output.split("\n")[:-1]]

    def server(self) -> str:
        return self.query("SELECT VERSION();")[0][0]

    def tables(self) -> list[str]:
        name = f"CONVERT(X'{self.name.encode().hex()}' USING utf8mb4)"
        where = f"BINARY table_schema = {name} AND table_type = 'BASE TABLE'"
        return sorted(row[0] for row in self.query(f"SELECT table_name FROM information_schema.tables WHERE {where};"))

    def dump(self) -> Iterator[bytes]:
        """Every table as of one moment, without locking any."""
        return self._run(_DUMP)

    def load(self, dump: Feed) -> None:
        """Replace every table by those of a dump. Nothing else may be using the database."""
        name, mark = identifier(self.name), secrets.token_hex(16)
        # The client of a run that was killed may still be working through what it was sent.
        lock = f"DO GET_LOCK('slipway-{self.name.encode().hex()[:56]}', {int(self.shell.patience)});\n"
        self.query(lock)
        drops = "".join(f"DROP TABLE IF EXISTS {identifier(table)};\n" for table in self.tables())
        start = f"{lock}CREATE DATABASE IF NOT EXISTS {name};\nUSE {name};\nSET foreign_key_checks = 0;\n{drops}"

        def feed(write: Write) -> None:
            write(start.encode())
            dump(write)
            write(f"\nSELECT '{mark}';\n".encode())

        if not self._text(_SQL, feed).endswith(f"{mark}\n"):
            raise DatabaseError(self, "nothing, though it did not reach the end of the dump")

    def _text(self, script: str, feed: Feed | None = None, stdin: bytes = b"") -> str:
        return b"".join(self._run(script, feed, stdin)).decode(errors="replace")

    def _run(self, script: str, feed: Feed | None = None, stdin: bytes = b"") -> Iterator[bytes]:
        login = (self.host, str(self.port), self.user, self.name)
        try:
            yield from self.shell.run(script, *login, secret=self.password, stdin=stdin, feed=feed)
        except ScriptError as error:
            # Before its error, the client quotes the statement, which may hold a password or users' records.
            raise DatabaseError(self, re.sub(r"^.*-{14} (?=ERROR)", "", error.said)) from None


def _unescaped(cell: str) -> str:
    return re.sub(r"\\([0nt\\])", lambda match: _ESCAPES[match[1]], cell)
