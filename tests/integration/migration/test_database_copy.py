"""The copy and its comparison between real MariaDB and real MySQL, which is set up as MOCO does."""

import itertools
import random
from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database.catalog_queries import (
    free_space,
    read_sums,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database.copy import (
    MARK,
    Copy,
    contents,
    digest,
    unmark,
)

from sandbox.process import Daemons
from tests.support import database_servers

PASSWORD = '$(x)`y`"*;-p'
# The kinds of column, default and key that slurmdbd makes.
JOBS = """CREATE TABLE hpc_job_table (
  job_db_inx BIGINT UNSIGNED NOT NULL AUTO_INCREMENT, deleted TINYINT DEFAULT 0 NOT NULL, id_job INT UNSIGNED NOT NULL,
  job_name TINYTEXT NOT NULL, account TINYTEXT, tres_alloc TEXT NOT NULL DEFAULT '', batch_script LONGTEXT,
  usage_factor DOUBLE DEFAULT 1.0 NOT NULL, qos BLOB NOT NULL DEFAULT '', `partition` TINYTEXT NOT NULL,
  note VARCHAR(80) DEFAULT 'COLLATE=x ENGINE=y', PRIMARY KEY (job_db_inx), UNIQUE INDEX (id_job), KEY (account(20))
) ENGINE=InnoDB;"""
# What a site may have put beside them.
OWN = """CREATE TABLE `odd``name` (word VARCHAR(20), at TIMESTAMP NULL, price DECIMAL(9,2), share FLOAT)
  ENGINE=Aria CHARSET=latin1;
INSERT INTO `odd``name` VALUES ('größe', '2026-03-29 01:30:00', 1.50, 0.1), ('größe', '2026-03-29 01:30:00', 1.50, 0.1),
  (_latin1 X'C3A481', NULL, NULL, NULL);
CREATE TABLE empty_table (id INT PRIMARY KEY);"""
_PIECES = [
    "a",
    "NULL",
    "'",
    "\\",
    "\n",
    "\r\n",
    "\t",
    "\0",
    "\x1a",
    ",",
    " ",
    "ß",
    "😀",
    "*/",
    ";\n",
    "COLLATE=latin1_bin",
]
_NAMES = (f"-acct.{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    daemons = Daemons(tmp_path_factory.mktemp("logs"))
    try:
        yield (
            database_servers.mariadb(daemons, tmp_path_factory.mktemp("mariadb")),
            database_servers.mysql(
                daemons, tmp_path_factory.mktemp("mysql"), *database_servers.AS_MOCO, "--default-time-zone=+05:00"
            ),
        )
    finally:
        daemons.stop_all()


def account(admin, grants="ALL"):
    """A database that does not exist yet, and a login with rights on it alone."""
    name = next(_NAMES)
    admin.query(f"CREATE USER `u{name}` IDENTIFIED BY '{PASSWORD}'; GRANT {grants} ON `{name}`.* TO `u{name}`;")
    return replace(admin, user=f"u{name}", password=PASSWORD.encode(), name=name)


def within(database, sql):
    return database.query(f"SET sql_mode = ''; USE `{database.name}`;\n{sql}")


def filled(admin, rows=20, more=""):
    chance, database = random.Random(rows), account(admin)

    def text(optional=False):
        chosen = "".join(chance.choices(_PIECES, k=chance.randrange(6)))
        return "NULL" if optional and chance.random() < 0.3 else f"X'{chosen.encode().hex()}'"

    values = ",".join(
        f"({number}, {text()}, {text(True)}, {text()}, {text(True)},"
        f" {chance.random() * 10 ** chance.randrange(-25, 25)},"
        f" X'{chance.randbytes(chance.randrange(9)).hex()}', {text()})"
        for number in range(rows)
    )
    columns = "id_job, job_name, account, tres_alloc, batch_script, usage_factor, qos, `partition`"
    database.query(f"CREATE DATABASE `{database.name}`;")
    within(database, f"{JOBS} INSERT INTO hpc_job_table ({columns}) VALUES {values}; {more}")
    return database


def copying(source, target):
    return Copy(source, target, "slurm/hpc", "the target")


def found(copy, left="", room=lambda catalog: 10**12):
    return {each.id for each in blockers(copy.review(room, left))}


def moved(source, target):
    copy = copying(source, target)
    assert found(copy) == set()
    copy.claim()
    copy.fill()
    sums = copy.compare()
    unmark(target)
    return sums


def sums_of(database):
    return read_sums(database, contents(database).tables)


@pytest.fixture(scope="module")
def source(servers):
    return filled(servers[0])


def test_mariadb_to_mysql_and_back_has_equal_checksums(servers):
    mariadb, mysql = servers
    first = filled(mariadb, 3000, f"{OWN} DELETE FROM hpc_job_table WHERE id_job = 2999;")
    there, back = account(mysql), account(mariadb)
    assert ("MariaDB" in first.server(), "MariaDB" in there.server()) == (True, False)
    assert "uca1400" in contents(first).collation
    before = sums_of(first)
    assert {name: each.rows for name, each in before.items()} == {
        "empty_table": 0,
        "hpc_job_table": 2999,
        "odd`name": 3,
    }

    assert moved(first, there) == moved(there, back) == sums_of(first) == before

    # By other means than the product's checksum.
    cells = "SELECT job_db_inx, HEX(job_name), HEX(account), HEX(batch_script), HEX(qos), usage_factor, note"
    rows = f"{cells} FROM hpc_job_table ORDER BY 1; SELECT HEX(word), UNIX_TIMESTAMP(at) FROM `odd``name` ORDER BY 1;"
    assert within(first, rows) == within(there, rows) == within(back, rows)
    for copy in (there, back):
        assert copy.tables() == first.tables()
        insert = "INSERT INTO hpc_job_table (id_job) VALUES (9999); SELECT LAST_INSERT_ID();"
        assert within(copy, insert) == [["3001"]]
        catalog = contents(copy)
        assert {table.collation for table in catalog.tables} == {catalog.collation, "latin1_swedish_ci"}


def test_mysqls_own_collation_goes_to_mariadb_and_either_client_serves_either_server(servers):
    mariadb, mysql = servers
    first = filled(mysql, more="ALTER TABLE hpc_job_table CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_0900_ai_ci;")
    # An external server is reached with MariaDB's client, whatever it is.
    assert moved(replace(first, shell=mariadb.shell), account(mariadb)) == sums_of(first)
    assert moved(first, replace(account(mysql), shell=mariadb.shell)) == sums_of(first)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("DELETE FROM hpc_job_table LIMIT 1;", "hpc_job_table has 20 rows, and its copy 19"),
        ("UPDATE hpc_job_table SET job_name = CONCAT(job_name, ' ') LIMIT 1;", "hpc_job_table has another checksum"),
        ("UPDATE hpc_job_table SET account = 'NULL' WHERE account IS NULL LIMIT 1;", "another checksum"),
        ("UPDATE hpc_job_table SET batch_script = '' WHERE batch_script IS NULL LIMIT 1;", "another checksum"),
        ("UPDATE hpc_job_table SET note = LOWER(note) LIMIT 1;", "another checksum"),
        ("UPDATE hpc_job_table SET usage_factor = usage_factor * (1 + 4e-16) LIMIT 1;", "another checksum"),
        ("DROP TABLE hpc_job_table;", "hpc_job_table is only in the source"),
        ("CREATE TABLE more (n INT);", "more is only in the copy"),
    ],
)
def test_the_comparison_sees(servers, source, damage, said):
    copy = copying(source, account(servers[1]))
    copy.claim()
    copy.fill()
    assert copy.compare()
    within(copy.target, damage)
    with pytest.raises(Failure, match=f"database-differs.*{said}"):
        copy.compare()


def test_only_its_own_half_copy_is_replaced(servers, source):
    copy = copying(source, account(servers[1]))
    copy.claim()

    def cut(copied):
        if copied:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy.fill(cut)
    assert MARK in copy.target.tables()
    assert found(replace(copy, owner="other/hpc")) == {"database-target-not-empty"}
    sums = moved(source, copy.target)
    assert found(copy) == {"database-target-not-empty"}
    assert found(copy, left=digest(sums)) == {"replaces-old-database"}
    within(copy.target, "DELETE FROM hpc_job_table LIMIT 1;")
    assert found(copy, left=digest(sums)) == {"database-target-not-empty"}


def test_the_source_under_another_name_is_refused(source):
    copy, before = copying(source, replace(source, host="localhost")), sums_of(source)
    assert found(copy) == {"database-target-not-empty"}
    with pytest.raises(Failure, match="database-target-changed"):
        copy.fill()
    assert sums_of(source) == before


def test_a_source_that_is_still_marked_does_not_pass_for_a_half_copy(servers, source):
    abandoned = copying(source, account(servers[1]))
    abandoned.claim()
    abandoned.fill()
    assert found(copying(abandoned.target, abandoned.target)) == {"database-marked"}


def test_what_has_a_definer_is_named_unless_slurmdbd_makes_it(servers):
    first = filled(servers[0], more="CREATE PROCEDURE get_parent_limits() DO 1;")
    assert found(copying(first, account(servers[1]))) == set()
    within(first, "CREATE VIEW recent AS SELECT id_job FROM hpc_job_table; CREATE PROCEDURE tidy() DO 1;")
    copy = copying(first, account(servers[1]))
    (finding,) = blockers(copy.review(lambda catalog: None))
    assert finding.id == "database-extras"
    assert finding.reason.endswith(": view recent, procedure tidy.")
    copy.claim()
    copy.fill()
    assert list(copy.compare()) == ["hpc_job_table"]


@pytest.mark.parametrize(
    ("setting", "id"), [("sql_require_primary_key", "database-incompatible"), ("read_only", "database-read-only")]
)
def test_a_server_that_would_refuse_the_copy_is_refused_first(servers, setting, id):
    copy = copying(filled(servers[0], more=OWN), account(servers[1]))
    servers[1].query(f"SET GLOBAL {setting} = ON;")
    try:
        assert found(copy) == {id}
    finally:
        servers[1].query(f"SET GLOBAL {setting} = OFF;")


def test_a_login_that_slurmdbd_could_not_work_with_is_refused(servers, source):
    target = account(servers[1], "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP")
    with pytest.raises(Failure, match=r"database-incompatible.*denied"):
        copying(source, target).claim()


def test_space_is_measured_and_counts_the_binary_log(servers):
    first = filled(servers[0], 5000, "ANALYZE TABLE hpc_job_table;")
    size = contents(first).size
    assert size > 2**19
    assert free_space(first, contents(first)) > size
    for server, refused in zip(servers, (set(), {"database-space"}), strict=True):
        assert found(copying(first, account(server)), room=lambda catalog: size * 2) == refused
