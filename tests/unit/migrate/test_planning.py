"""The way from one description to another, and what is known of the first."""

import base64
import json
import random

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster import last_applied
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.reading import credentials
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import dig
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate import source_description
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.planning import phases_to_run
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.sunk8.phase import check_values
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from tests.support.clusters import SLINKY, checked
from tests.support.sunk import EIGHT, EXTERNAL, LDAP, SCIM, SEVEN, SIX, Listed, sunk

MIGRATION = PLATFORMS["sunk"].migration
LOGIN = {"groups": ["slurm-users"]}


def read(variables):
    return checked(variables)[0]


def waypoints(before, target):
    now, target = (MIGRATION.pinned(read(each)) for each in (before, target))
    found = []
    for name, move in MIGRATION.transitions(now, target):
        if (after := move(now)) != now:
            found.append((name, str(after.version), after.database.backend, after.identity.provider))
        now = after
    return found


def test_the_whole_way_from_6():
    assert waypoints(sunk(SIX, identity={"ldap": LDAP}), sunk(EIGHT, identity={"ldap": LDAP})) == [
        ("upgrade", SEVEN, "bitnami", "sssd"),
        ("database", SEVEN, "moco", "sssd"),
        ("identity", SEVEN, "moco", "nsscache"),
        ("rebuild", EIGHT, "moco", "nsscache"),
    ]


@pytest.mark.parametrize(
    ("database", "backends"),
    [({"backend": "bitnami"}, ["moco", "moco", "cwdb"]), ({}, ["moco", "cwdb"]), (EXTERNAL, ["external", "cwdb"])],
)
def test_cwdb_comes_after_8(database, backends):
    route = waypoints(sunk(SEVEN, database=database), sunk(EIGHT, database={"backend": "cwdb"}))
    assert [backend for _, _, backend, _ in route] == backends


def test_the_release_on_the_way_can_be_chosen():
    assert waypoints(sunk(SIX), sunk(EIGHT, migrate={"via": "7.5.0"}))[0][:2] == ("upgrade", "7.5.0")


@pytest.mark.parametrize(
    ("sections", "paths"),
    [
        ({"charts": {"repository": "https://charts.example.org"}}, []),
        ({}, ["slipway_migrate.charts"]),
        ({"migrate": {"charts": {"repository": "/charts"}, "via": "8.0.0"}}, ["slipway_migrate.via"]),
    ],
)
def test_the_route_needs_older_charts(sections, paths):
    assert [each.path for each in MIGRATION.check(read(sunk(SIX)), read(sunk(EIGHT, **sections)))] == paths


@pytest.mark.parametrize(
    ("route", "stop_after", "count"),
    [
        ("upgrade database identity rebuild", None, 4),
        ("upgrade database identity rebuild", "database", 2),
        ("identity rebuild database", "database", 0),
        ("upgrade rebuild", "identity", 1),
        ("database rebuild database", "rebuild", 2),
        ("database identity", "rebuild", 2),
    ],
)
def test_no_leg_runs_past_the_stop(route, stop_after, count):
    assert phases_to_run(route.split(), stop_after) == count


def rebuilding(before, after):
    return MIGRATION.rebuild_spec(read(before), read(after), Live())


def test_every_partition_is_closed_in_its_own_spelling():
    partitions = [{"name": "main", "conf": {"state": "UP"}}, "rest"]
    known = rebuilding(sunk(SEVEN), sunk(partitions=partitions, overrides={"partitions": {"auto": {"enabled": True}}}))
    states = {name: each["config"] for name, each in known.closed["partitions"].items()}
    assert states == {"main": {"state": "INACTIVE"}, "rest": {"State": "INACTIVE"}, "auto": {"State": "INACTIVE"}}
    assert known.opens
    assert not rebuilding(sunk(SEVEN), sunk(partitions=[{"name": "main", "conf": {"State": "INACTIVE"}}])).opens


def test_the_protocol_is_staged_only_if_asked():
    assert not rebuilding(sunk(SEVEN), sunk()).staged
    staged = rebuilding(sunk(SEVEN), sunk(migrate={"stage_protocol": True})).staged
    assert dig(staged, "slurmCluster", "spec", "protocolVersion") == "25_05"


@pytest.mark.parametrize(
    ("before", "after", "ids"),
    [
        ({}, {}, []),
        ({"slurm_conf": {"ClusterName": "other"}}, {}, ["immutable-setting"]),
        ({"slurm_conf": {"ClusterName": "other"}}, {"slurm_conf": {"ClusterName": "other"}}, []),
        ({"scheduler": {"enabled": True}}, {"scheduler": {"enabled": True}}, ["scheduler-renamed"]),
        ({"identity": SCIM, "login": LOGIN}, {"identity": SCIM}, ["login-lost"]),
    ],
)
def test_what_would_break_is_found(before, after, ids):
    assert [each.id for each in rebuilding(sunk(SEVEN, **before), sunk(**after)).findings] == ids


def test_the_renames_and_the_rate_limit_are_reported():
    sections = {"rest": {"enabled": True}, "identity": SCIM, "login": LOGIN}
    notices = {each.id: each.reason for each in rebuilding(sunk(SEVEN, **sections), sunk(**sections)).notices}
    assert list(notices) == ["rest-renamed", "login-renamed", "rpc-rate-limit"]
    assert "hpc-restd" in notices["rest-renamed"]
    assert "hpc-login-slurm-users" in notices["login-renamed"]
    assert not rebuilding(sunk(SEVEN), sunk(slurm_conf={"SlurmctldParameters": "idle_on_node_suspend"})).notices


FULL = {"rest": {"enabled": True}, "login": LOGIN, "storage": {"home": {"size": "1Gi"}}, "outside_coreweave": True}
SMALL = [{"name": "cpu", "count": 1, "cpu": 2, "memory": "4Gi"}]
MORE_MEMORY = {"compute": {"nodes": {"cpu": {"resources": {"limits": {"memory": "77Gi"}}}}}}
OLD_KEY, NEW_KEY = {"syncer": {"logLevel": "debug"}}, {"syncer": {"config": {"syncer": {"logLevel": "debug"}}}}


@pytest.mark.parametrize(
    ("before", "after", "ids"),
    [
        ({**FULL, "identity": SCIM}, {**FULL, "identity": SCIM}, []),
        ({"identity": {"ldap": LDAP}, "database": EXTERNAL}, {"identity": {"ldap": LDAP}, "database": EXTERNAL}, []),
        ({"database": {"backend": "mariadb"}}, {"database": {"backend": "mariadb"}}, []),
        ({"overrides": OLD_KEY}, {}, ["values-not-carried"]),
        ({"overrides": OLD_KEY}, {"overrides": OLD_KEY}, ["values-not-carried", "overrides-outdated"]),
        ({"overrides": OLD_KEY}, {"overrides": NEW_KEY}, []),
        ({"nodes": SMALL, "overrides": MORE_MEMORY}, {"nodes": SMALL}, ["values-not-carried"]),
        ({"nodes": SMALL, "overrides": MORE_MEMORY}, {"nodes": [{**SMALL[0], "memory": "77Gi"}]}, []),
        ({"database": {"backend": "bitnami"}}, {}, ["bitnami-mysql"]),
        ({"overrides": {"controller": {"enabled": False}}}, {}, ["control-plane-disabled"]),
    ],
)
def test_the_live_values_are_converted(before, after, ids):
    found = check_values(read(sunk(**after)), rebuilding(sunk(SEVEN, **before), sunk(**after)))
    assert [each.id for each in found] == ids


def as_created(variables):
    """The Secrets that `create` writes, with the record."""
    description = read(variables)
    stages = PLATFORMS[description.platform].desired(description, Live()).stages
    return Listed(
        [
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": spec.name, "namespace": spec.namespace},
                "data": {key: base64.b64encode(value).decode() for key, value in spec.data.items()},
            }
            for spec in (last_applied.spec(description), *(spec for stage in stages for spec in stage.secrets))
        ]
    )


@pytest.mark.parametrize("base", [sunk(SIX), sunk(SEVEN), SLINKY], ids=["sssd", "nsscache", "slinky"])
@pytest.mark.parametrize("seed", range(5))
def test_credentials_come_back_from_the_cluster(base, seed):
    def password():
        return "p" + "".join(chance.choices("aZ9 =%$'\"\\é[]{}", k=12)) + "x"

    chance = random.Random(seed)
    sections = {
        "identity": {"ldap": {**LDAP, "bind_password": password()}},
        "database": {**EXTERNAL, "password": password()},
    }
    description, live, hidden = read({**base, **sections}), as_created({**base, **sections}), []
    found, findings = source_description.with_credentials(
        last_applied.last_applied(description, live), read(base), live, hidden.append
    )
    assert (found, findings) == (description, [])
    assert sorted(hidden) == sorted(credentials(description))
    assert (
        source_description.load(json.loads(json.dumps(source_description.dump(found))), description, hidden.append)
        == description
    )


def test_a_lost_credential_is_the_descriptions_or_a_blocker():
    variables = sunk(SEVEN, database=EXTERNAL)
    live = Listed(as_created(variables).objects[:1])
    recorded = last_applied.last_applied(read(variables), live)
    assert source_description.with_credentials(recorded, read(variables), live, len) == (read(variables), [])
    (finding,) = source_description.with_credentials(recorded, read(sunk(SEVEN)), live, len)[1]
    assert (finding.id, finding.path) == ("credential-lost", "slipway_database.password")
