"""A table's definition on its way to another kind of server, and which changes of database are a move."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database.catalog import (
    Catalog,
    Table,
    counterpart,
    review_target,
    translated,
)
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.database.phase import DatabasePhase
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.phase import PhaseContext

from tests.support.clusters import checked
from tests.support.sunk import EXTERNAL, SEVEN, sunk

BOTH = ("utf8mb4_general_ci", "utf8mb4_unicode_520_ci", "utf8mb4_bin", "latin1_swedish_ci")
MYSQL = (*BOTH, "utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb3_general_ci", "utf8mb3_unicode_520_ci")
MARIADB_10_11 = (*BOTH, "utf8mb4_uca1400_ai_ci", "utf8mb4_uca1400_nopad_ai_ci")
MARIADB_10_5 = (*BOTH, "utf8_general_ci")


def server(collations):
    return Catalog({}, {name: name.partition("_")[0] for name in collations})


@pytest.mark.parametrize(
    ("collation", "offered", "chosen"),
    [
        ("latin1_swedish_ci", MYSQL, "latin1_swedish_ci"),
        ("utf8mb4_uca1400_ai_ci", MYSQL, "utf8mb4_unicode_520_ci"),
        ("utf8mb3_uca1400_ai_ci", MYSQL, "utf8mb3_unicode_520_ci"),
        ("utf8mb4_uca1400_nopad_ai_ci", MYSQL, "utf8mb4_0900_ai_ci"),
        ("utf8mb4_uca1400_as_cs", MYSQL, "utf8mb4_0900_as_cs"),
        ("utf8mb4_0900_ai_ci", MARIADB_10_11, "utf8mb4_uca1400_nopad_ai_ci"),
        ("utf8mb4_0900_ai_ci", MARIADB_10_5, "utf8mb4_unicode_520_ci"),
        ("utf8mb4_0900_bin", MARIADB_10_5, "utf8mb4_bin"),
        ("utf8mb3_general_ci", MARIADB_10_5, "utf8_general_ci"),
        ("utf8_general_ci", MYSQL, "utf8mb3_general_ci"),
        ("utf8mb4_uca1400_swedish_ai_ci", MYSQL, None),
    ],
)
def test_the_nearest_collation(collation, offered, chosen):
    assert counterpart(collation, offered) == chosen


def test_quoted_text_stays_as_it_is():
    body = r"CREATE TABLE `ENGINE=a``b` (`c` text DEFAULT 'it''s \' COLLATE utf8mb4_0900_ai_ci'"
    table = Table(
        "t",
        f"{body} COLLATE utf8mb4_0900_bin) ENGINE=Aria DEFAULT CHARSET=utf8mb3 PAGE_CHECKSUM=1",
        "utf8mb3_general_ci",
    )
    assert translated(table, server(MARIADB_10_5)) == (
        f"{body} COLLATE utf8mb4_bin) ENGINE=InnoDB DEFAULT CHARSET=utf8 COLLATE=utf8_general_ci"
    )


def test_a_columns_collation_with_no_counterpart_blocks():
    table = Table("t", "CREATE TABLE `t` (`c` text COLLATE utf8mb4_uca1400_swedish_ai_ci)", "utf8mb4_uca1400_ai_ci")
    found = review_target(Catalog({}, collation="utf8_general_ci", tables=[table]), server(MYSQL), "it")
    assert [each.id for each in found] == ["database-collation", "database-incompatible"]


def described(database, **more):
    return checked(sunk(SEVEN, database=database, **more))[0]


@pytest.mark.parametrize(
    ("before", "after", "needed"),
    [
        ({"backend": "bitnami"}, {"backend": "moco"}, True),
        ({"backend": "moco"}, {"backend": "moco", "name": "other"}, True),
        ({"backend": "moco"}, {"backend": "moco", "replicas": 3}, False),
        ({"backend": "none"}, {"backend": "moco"}, False),
        (EXTERNAL, {**EXTERNAL, "port": 3307}, True),
        (EXTERNAL, {**EXTERNAL, "port": 3306, "password": "Mk-other", "user": "other"}, False),
    ],
)
def test_what_is_a_move(before, after, needed):
    assert DatabasePhase().needed(described(before), described(after)) is needed


def test_records_that_were_moved_by_hand_are_left_to_create():
    after = described({**EXTERNAL, "host": "new.example.org"}, allow=["database-moved:db.example.org/slurm_acct_db"])
    assert not DatabasePhase().needed(described(EXTERNAL), after)


@pytest.mark.parametrize("after", [{"backend": "none"}, {"backend": "slurmdbd", "host": "dbd.example.org"}])
def test_records_cannot_move_to_where_there_is_no_database(after):
    context = PhaseContext(None, described({"backend": "moco"}), described(after))
    assert [each.id for each in DatabasePhase().plan(context).findings] == ["database-immovable"]
