"""What a changed key costs a given queue, or given records."""

from datetime import UTC, datetime

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.slurm import parse_config
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.planning.conf_costs import review_restored
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import blockers
from ansible_collections.slipway.slurm.plugins.module_utils._platforms import registry
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf import costs, purging
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf.syntax import Place

from tests.support.clusters import SLINKY, checked

SUNK = {"platform": "sunk", "version": "7.6.1", "name": "hpc", "nodes": [{"name": "cpu", "count": 1}]}
SHOWN = """Configuration data as of 2026-01-02T12:00:00
AuthType                = auth/munge
CredType                = cred/munge
GresTypes               = gpu,shard
MaxArraySize            = 5000
MaxJobCount             = 100
SelectType              = select/cons_tres
StateSaveLocation       = /var/spool/slurmctld/save
SwitchType              = (null)
"""
KEPT = {"MaxArraySize": 5000, "MaxJobCount": 100, "GresTypes": "gpu,shard"}
RUNNING, PENDING, DONE = (
    "R|7|N/A|gres/shard:2|N/A|N/A|N/A\n",
    "PD|8|2000|N/A|N/A|N/A|N/A\n",
    "CD|9|N/A|N/A|N/A|N/A|N/A\n",
)


def configuration(base, **sections):
    return registry.configuration(checked({**base, **sections})[0])


def lost(conf, queue, applied=(), closed=False, shown=SHOWN):
    given = configuration(SUNK, slurm_conf=KEPT).values(Place.SLURM) | dict(applied)
    risks = costs.risks(parse_config(shown), given, configuration(SUNK, slurm_conf={**KEPT, **conf}))
    held = costs.Queue(costs.parse_queue(queue), 3, closed)
    return [finding for risk in risks if (finding := risk.judge(held))]


@pytest.mark.parametrize(
    ("conf", "queue", "said"),
    [
        ({"MaxJobCount": 2}, RUNNING + PENDING + DONE, "holds 3 jobs, and would drop 1"),
        ({"FirstJobId": 50, "MaxJobId": 51}, RUNNING + PENDING + DONE, "from 100 to 2"),
        ({"SelectType": "select/linear"}, PENDING + DONE, "lose 1 job"),
        ({"SwitchType": "switch/nvidia_imex"}, RUNNING + PENDING, "2 jobs running or free to start"),
        ({"AuthType": "auth/slurm"}, RUNNING, "1 job running"),
        ({"CredType": "cred/slurm"}, RUNNING, "1 job running"),
        ({"StateSaveLocation": "/elsewhere"}, PENDING, "would keep 1 job"),
        ({"GresTypes": "gpu"}, RUNNING + PENDING, "what 1 job asked for"),
        ({"MaxArraySize": 1001}, RUNNING + PENDING, "indexes of 1 job"),
        ({"SlurmJobSkipIds": "8,9"}, PENDING + DONE, "delete 1 job"),
    ],
)
def test_a_change_that_loses_jobs_cannot_be_accepted(conf, queue, said):
    [finding] = lost(conf, queue)
    assert (finding.id, finding.allow_keys) == ("slurm-key-loses-jobs", ())
    assert said in finding.reason
    assert lost(conf, "") == []


def test_the_same_value_in_another_spelling_costs_nothing():
    conf = {"SwitchType": "switch/none", "MaxJobCount": "0x64", "StateSaveLocation": "/var/spool/slurmctld/save/"}
    assert lost(conf, (RUNNING + PENDING) * 50) == []


def test_a_nearly_full_queue_needs_consent():
    assert lost({"MaxJobCount": 20}, PENDING * 18) == []
    assert lost({"MaxJobCount": 20}, PENDING * 20)[0].allow_keys == ("slurm-key-loses-jobs:MaxJobCount",)


def test_a_drained_cluster_may_change_its_switch_with_jobs_queued():
    assert lost({"SwitchType": "switch/nvidia_imex"}, PENDING, closed=True) == []
    assert lost({"SwitchType": "switch/nvidia_imex"}, RUNNING, closed=True)


def test_dropping_a_key_whose_default_is_not_published_is_a_change():
    assert lost({}, RUNNING, applied={"authtype": "auth/munge"})[0].path == "slipway_slurm_conf.AuthType"


def test_a_value_that_sunk_sets_itself_is_no_change():
    assert lost({}, RUNNING, shown=SHOWN.replace("(null)", "switch/nvidia_imex")) == []


def test_fewer_node_records_than_nodes():
    [risk] = costs.risks({"maxnodecount": "4"}, {}, configuration(SUNK, slurm_conf={"MaxNodeCount": 2}))
    assert risk.judge(costs.Queue(costs.parse_queue(RUNNING), 3, False))
    assert not risk.judge(costs.Queue(costs.parse_queue(RUNNING), 2, False))


def purges(running, conf, base=SLINKY, applied=()):
    wanted = configuration(base, database={"backend": "mariadb", "conf": conf})
    given = wanted.values(Place.SLURMDBD) | dict(applied)
    return [(each.records.key, str(each.age)) for each in purging.purges(running, given, wanted)]


@pytest.mark.parametrize(
    ("running", "conf", "expected"),
    [
        ("NONE", {"PurgeJobAfter": "720hours"}, "720hours"),
        ("12 months*", {"purgejobafter": "90d"}, "90days"),
        ("12 months", {"PurgeJobMonths": 6}, "6months"),
        ("12 months", {"PurgeJobAfter": 24, "JobPurge": 1}, None),
        ("12 months", {"PurgeJobAfter": "12month"}, None),
        ("30 days", {"PurgeJobAfter": "720hours"}, None),
        ("30 days", {}, None),
    ],
)
def test_a_purge_counts_when_it_is_new_or_sooner(running, conf, expected):
    assert purges({"purgejobafter": running}, conf) == ([("PurgeJobAfter", expected)] if expected else [])


def test_on_sunk_the_charts_purge_takes_over_from_a_dropped_key():
    assert purges({}, {}, SUNK) == []
    assert purges({"purgejobafter": "120 months"}, {}, SUNK, {"purgejobafter": "120month"}) == [
        ("PurgeJobAfter", "12months")
    ]


@pytest.mark.parametrize(
    ("age", "first_kept"), [("2hours", "2026-03-15T08"), ("2days", "2026-03-13T00"), ("3months", "2025-12-01T00")]
)
def test_the_cutoff_is_slurmdbds(age, first_kept):
    [purge] = purging.purges(
        {}, {}, configuration(SLINKY, database={"backend": "mariadb", "conf": {"PurgeJobAfter": age}})
    )
    expected = datetime.fromisoformat(f"{first_kept}:00Z").timestamp() - 1
    assert purge.cutoff(datetime(2026, 3, 15, 10, 42, tzinfo=UTC)) == expected


def test_a_restore_compares_with_the_settings_of_the_backup():
    then = checked({**SLINKY, "slurm_conf": {"MaxJobCount": 100000}, "database": {"backend": "mariadb"}})[0]
    now = checked({**SLINKY, "database": {"backend": "mariadb", "conf": {"PurgeJobAfter": 1}}})[0]
    assert [each.allow_keys for each in blockers(review_restored(then, now))] == [
        ("slurm-key-loses-jobs:MaxJobCount",),
        ("purges-records:PurgeJobAfter=1months",),
    ]
    assert list(review_restored(now, then)) == list(review_restored(then, then)) == []
