"""Real MariaDB and MySQL on loopback, each with its own client programs. MariaDB is that of the sandbox's image."""

import getpass
import shlex
import shutil
from contextlib import suppress

from ansible_collections.slipway.slurm.plugins.module_utils._clients.mysql import SqlDatabase
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure

from sandbox.apiserver import free_ports
from sandbox.image import rootfs
from sandbox.process import run
from sandbox.tools import program
from tests.support.local_shell import LocalShell

ROOT_PASSWORD = "Mk-root-4410"
# What MOCO sets, as far as a copy can tell.
AS_MOCO = (
    *("--gtid-mode=ON", "--enforce-gtid-consistency", "--disabled-storage-engines=MyISAM"),
    *("--collation-server=utf8mb4_unicode_ci", "--transaction-isolation=READ-COMMITTED"),
)


def libraries(tree):
    return next(tree.glob("usr/lib/*-linux-gnu"))


def loader(tree):
    """The start of a command that runs a program of a Debian tree with that tree's libraries."""
    folder = libraries(tree)
    return [str(next(folder.glob("ld-linux*"))), "--library-path", f"{folder}:{folder}/slurm-wlm"]


def mariadb(daemons, folder, *options):
    """The server's administrator."""
    tree = rootfs.build()
    load, share = loader(tree), tree / "usr/share/mariadb"
    server = [*load, tree / "usr/sbin/mariadbd", *_places(folder), f"--lc-messages-dir={share}"]
    server += ["--innodb-log-file-size=8M", "--innodb-use-native-aio=0"]
    (folder / "data").mkdir()
    tables = (share / "mariadb_system_tables.sql").read_text()
    run(*server, "--bootstrap", stdin=f"CREATE DATABASE mysql;\nUSE mysql;\n{tables}")
    plugins = f"MARIADB_PLUGIN_DIR={libraries(tree)}/libmariadb3/plugin"
    clients = {
        name: [shutil.which("env"), plugins, *load, str(tree / "usr/bin" / name)]
        for name in ("mariadb", "mariadb-dump")
    }
    return _started(daemons, folder, server, clients, options)


def mysql(daemons, folder, *options):
    server = [program("mysqld"), *_places(folder)]
    run(*server, "--initialize")
    clients = {name: [str(program(name).resolve())] for name in ("mysql", "mysqldump")}
    return _started(daemons, folder, [*server, "--mysqlx=0", "--performance-schema=OFF"], clients, options)


def _places(folder):
    return ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]


def _started(daemons, folder, server, clients, options):
    (port,) = free_ports(1)
    grants = f"CREATE USER admin IDENTIFIED BY '{ROOT_PASSWORD}';\nGRANT ALL ON *.* TO admin WITH GRANT OPTION;\n"
    (folder / "init.sql").write_text(grants)
    places = (f"--socket={folder}/s", f"--init-file={folder}/init.sql", "--bind-address=127.0.0.1", f"--port={port}")
    daemons.start(folder.name, *server, *places, "--innodb-flush-log-at-trx-commit=0", *options)
    (folder / "bin").mkdir()
    for name, command in clients.items():
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    for name in ("bash", "head", "df", "grep"):
        (folder / "bin" / name).symlink_to(shutil.which(name))
    admin = SqlDatabase(
        LocalShell(path=str(folder / "bin")), "127.0.0.1", port, "admin", ROOT_PASSWORD.encode(), "mysql"
    )

    def ready():
        with suppress(Failure):
            return admin.server()

    daemons.wait_for(folder.name, ready, 180)
    return admin
