"""What a phase refuses, going forward, resumed or rolling back."""

import json
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import JournalEntry
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Plan
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.phase import PhaseContext
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.planning import PHASES, phases_to_run
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.sunk8 import release
from ansible_collections.slipway.slurm.plugins.module_utils._features.upgrade import staging
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from tests.support.clusters import checked
from tests.support.modules import obj
from tests.support.sunk import EIGHT, EXTERNAL, LDAP, SCIM, SEVEN, SIX, Listed, sunk


def read(version, **sections):
    return checked(sunk(version, **sections))[0]


def ids(findings):
    return [each.id for each in findings]


@pytest.mark.parametrize(("done", "found"), [({}, []), ({staging.VERSIONS: {}}, ["one-way"])])
def test_an_upgrade_refuses_a_rollback_before_that_has_begun(done, found):
    steps = PHASES["upgrade"].rollback_steps(PhaseContext(None, read(SIX), read(SEVEN), done=done))
    assert ids(each for step in steps for each in step.plan.findings) == found


@pytest.mark.parametrize(("last", "found"), [("compare", []), ("opening", ["back-loses-work"])])
def test_a_rollback_must_be_accepted_once_users_may_have_submitted(last, found):
    entry = JournalEntry("migrate", "rebuild", "then", done={last: None})
    assert ids(PHASES["rebuild"].rollback_losses(entry, read(EIGHT))) == found


@pytest.mark.parametrize(
    ("changed", "found"),
    [({}, []), ({"token": "corrected-token"}, []), ({"url": "https://other.example.org/v2"}, ["migration-unfinished"])],
)
def test_a_resumed_move_of_the_users_keeps_to_the_directory_that_was_compared(changed, found):
    compared = json.loads(json.dumps(DESCRIPTION.dump(read(SEVEN, identity=SCIM))["identity"]))
    before, after = read(SEVEN, identity={"ldap": LDAP}), read(SEVEN, identity={"scim": {**SCIM["scim"], **changed}})
    assert ids(PHASES["identity"].plan(PhaseContext(None, before, after, done={"compare": compared})).findings) == found


@pytest.mark.parametrize(
    ("subject", "needed"),
    [("a.example.org/slurm_acct_db", False), ("a.example.org:3306/slurm_acct_db", False), ("old/slurm_acct_db", True)],
)
def test_only_the_allow_entry_for_this_source_says_that_the_records_have_moved(subject, needed):
    before = read(SEVEN, database={**EXTERNAL, "host": "a.example.org"})
    after = read(SEVEN, database={**EXTERNAL, "host": "b.example.org"}, allow=[f"database-moved:{subject}"])
    assert PHASES["database"].needed(before, after) == needed


def test_a_cluster_without_accounting_reaches_8_with_its_database():
    before, target = read(SEVEN, database={"backend": "none"}), read(EIGHT, database={"backend": "cwdb"})
    assert dict(PLATFORMS["sunk"].migration.transitions(before, target))["rebuild"](before) == target


@pytest.mark.parametrize(("stop_after", "count"), [("rebuild", 0), ("database", 1), (None, 1)])
def test_a_stop_after_the_rebuild_holds_in_the_next_run(stop_after, count):
    assert phases_to_run(["database"], stop_after, rebuilt=True) == count


def test_a_rebuild_does_not_take_the_users_own_secret_for_the_clusters():
    description = read(SEVEN, keys={"jwt_secret": "mine"})
    live = Listed([obj("Secret", name, description.namespace) for name in ("mine", "made")])
    persistent = SimpleNamespace(keys=list(map(Ref.of, live.objects)), passwords=[], database=None)
    seen = SimpleNamespace(
        description=description,
        live=live,
        persistent_state=persistent,
        desired=PLATFORMS["sunk"].desired(description, live),
    )
    assert [ref.name for ref in release.objects_to_keep(seen, Plan())] == ["made"]
