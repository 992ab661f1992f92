"""What counts as a loss, and what a clean-up may delete."""

import random

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.sunk8 import baseline_rules
from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate.unused_objects import unused

BEFORE = {
    "jobs": {"7": "a", "8": "b"},
    "next-job-id": {"next-job-id": "9"},
    "records": {"hpc_job_table": "6 rows with the sum 11"},
    "associations": {"physics/alice": "c"},
    "qos": {"normal": "d"},
    "uids": {"alice": "2001:2001"},
}


def test_what_is_new_is_no_loss():
    after = {subject: {**each, "new": "e"} for subject, each in BEFORE.items()} | {"next-job-id": {"next-job-id": "10"}}
    assert not list(baseline_rules.differences(BEFORE, after))


@pytest.mark.parametrize(
    ("subject", "now", "reason"),
    [
        ("jobs", {"8": "x"}, "Lost: job 7. Changed: job 8."),
        ("next-job-id", {"next-job-id": "1"}, "The next job ID was 9 and is 1, so IDs would repeat."),
        ("records", {}, "Lost: table hpc_job_table."),
        ("associations", {"physics/alice": "x"}, "Changed: association physics/alice."),
        ("qos", {}, "Lost: QoS name normal."),
        ("uids", {"alice": "5:2001"}, "Changed: user alice (from 2001:2001 to 5:2001)."),
    ],
)
def test_each_loss_is_named_and_needs_its_own_consent(subject, now, reason):
    (finding,) = baseline_rules.differences(BEFORE, {**BEFORE, subject: now})
    assert (finding.reason, finding.allow_keys) == (reason, (f"migration-differs:{subject}",))


def test_a_census_is_read_back_whole_or_not_at_all():
    data = baseline_rules.encode(BEFORE)
    assert baseline_rules.decode(data) == BEFORE
    with pytest.raises(ValueError, match="format 1"):
        baseline_rules.decode(data[:-4])


def thing(kind, name, owner=None, labels=None, **body):
    owners = [{"uid": owner}] if owner else []
    metadata = {"name": name, "uid": f"{kind}/{name}", "ownerReferences": owners, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **body}


def mounting(claim, secret="none"):
    return {"volumes": [{"persistentVolumeClaim": {"claimName": claim}}, {"secret": {"secretName": secret}}]}


def database(name, owner=None):
    return [
        thing("MySQLCluster", name, owner),
        thing(
            "StatefulSet", name, f"MySQLCluster/{name}", spec={"volumeClaimTemplates": [{"metadata": {"name": "d"}}]}
        ),
        thing("Pod", name, f"StatefulSet/{name}", {"db": name}, spec=mounting(f"d-{name}-0")),
        thing("PersistentVolumeClaim", f"d-{name}-0"),
        thing("Service", name, spec={"selector": {"db": name}}),
    ]


def going(nearby, kept, serving, named=(), seed=0):
    by_uid = {each["metadata"]["uid"]: each for each in nearby}
    shuffled = random.Random(seed).sample(nearby, len(nearby))
    found = unused([by_uid[uid] for uid in kept], shuffled, [by_uid[uid] for uid in serving], named)
    return [each["metadata"]["uid"] for each in found]


OLD = ["MySQLCluster/old", "Service/old", "PersistentVolumeClaim/d-old-0", "PersistentVolumeClaim/state", "Secret/jwt"]
STATE = [thing("PersistentVolumeClaim", "state"), thing("Secret", "jwt")]


@pytest.mark.parametrize("seed", range(5))
def test_all_that_a_new_cluster_does_not_use_goes_owners_first(seed):
    controller = thing("Deployment", "ctld", spec={"template": {"spec": mounting("new-state")}})
    assert going([*database("old"), *database("new"), *STATE, controller], OLD, ["Pod/new"], seed=seed) == OLD


@pytest.mark.parametrize(("owner", "serving"), [("SlurmCluster/hpc", []), (None, ["Pod/old"])])
def test_nothing_goes_that_is_adopted_or_serves_even_with_no_pod_to_show_it(owner, serving):
    controller = thing("Deployment", "ctld", spec={"replicas": 0, "template": {"spec": mounting("state", "jwt")}})
    assert going([*database("old", owner), *STATE, controller], OLD, serving) == []


def test_what_the_description_names_stays():
    assert going(STATE, OLD[3:], [], [Ref.of(STATE[1])]) == ["PersistentVolumeClaim/state"]
