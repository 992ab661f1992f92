"""The database client against real MySQL on loopback, with MySQL's own programs. MariaDB's are used end to end."""

import getpass
import os
from contextlib import suppress
from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.mysql import SqlDatabase
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure

from sandbox.apiserver import free_ports
from sandbox.process import run
from sandbox.tools import program
from tests.support.local_shell import LocalShell

PASSWORD = '$(x)`y`"*;-p'
NAME = "-acct.db"
TABLE = f"`{NAME}`.`odd``name`"


@pytest.fixture(scope="module")
def database(daemons, tmp_path_factory):
    """Its user has rights on one database alone, as slurmdbd's has."""
    folder, (port,) = tmp_path_factory.mktemp("mysql"), free_ports(1)
    server = [program("mysqld"), "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]
    run(*server, "--initialize")
    grants = f"CREATE USER slurm IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON `{NAME}`.* TO slurm;\n"
    (folder / "init.sql").write_text(grants)
    places = (f"--socket={folder}/s", f"--init-file={folder}/init.sql", "--bind-address=127.0.0.1", f"--port={port}")
    daemons.start("mysqld", *server, *places, "--mysqlx=0", "--gtid-mode=ON", "--enforce-gtid-consistency")
    (folder / "bin").mkdir()
    for name in ("mysql", "mysqldump"):
        (folder / "bin" / name).symlink_to(program(name).resolve())
    for name in ("bash", "head"):
        (folder / "bin" / name).symlink_to(run("which", name).strip())
    found = SqlDatabase(LocalShell(path=str(folder / "bin")), "127.0.0.1", port, "slurm", PASSWORD.encode(), NAME)

    def ready():
        with suppress(Failure):
            return found.server()

    daemons.wait_for("MySQL", ready, 120)
    return found


@pytest.fixture
def dump(database):
    database.query(
        f"DROP DATABASE IF EXISTS `{NAME}`; CREATE DATABASE `{NAME}`; CREATE TABLE {TABLE} (text TEXT, data BLOB);"
        f"INSERT INTO {TABLE} VALUES ('a\\tb\\nc\\\\n 😀', X'00ff0d0a5c27'), ('\\\\! false', X'{os.urandom(9).hex()}');"
    )
    return b"".join(database.dump())


def test_a_load_leaves_exactly_what_was_dumped(database, dump):
    rows = database.query(f"SELECT text, HEX(data) FROM {TABLE};")
    assert rows[0] == ["a\tb\nc\\n 😀", "00FF0D0A5C27"]
    for damage in (f"DELETE FROM {TABLE}; CREATE TABLE `{NAME}`.later (n INT);", f"DROP DATABASE `{NAME}`;"):
        database.query(damage)
        database.load(lambda write: write(dump))
        assert (database.tables(), database.query(f"SELECT text, HEX(data) FROM {TABLE};")) == (["odd`name"], rows)


def test_a_dump_that_ends_inside_a_comment_is_not_taken_for_whole(database, dump):
    with pytest.raises(Failure, match="database-failed"):
        database.load(lambda write: write(dump + b"/* "))


def test_a_dump_cannot_run_the_clients_own_commands(database, dump, tmp_path):
    with pytest.raises(Failure, match="database-failed"):
        database.load(lambda write: write(f"tee {tmp_path}/copy\n".encode() + dump))
    assert not (tmp_path / "copy").exists()


def test_a_wrong_password_is_explained_and_not_shown(database):
    with pytest.raises(Failure, match=r"database-failed.*Access denied") as raised:
        b"".join(replace(database, password=b"Mk-wrong").dump())
    assert "Mk-wrong" not in str(raised.value)
