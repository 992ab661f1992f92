import base64
import json

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.masking import Scrubber
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes import comparison, manifests, readiness
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.deletion_guard import deletion_hazards, dropped
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.pod_trouble import rollout_failure
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.kind_registry import LOSSES
from hypothesis import given
from hypothesis import strategies as st

from tests.support.modules import obj, workload

KEYS = st.sampled_from("abc")
TREES = st.dictionaries(
    KEYS,
    st.recursive(
        st.integers(0, 2), lambda below: st.lists(below, max_size=2) | st.dictionaries(KEYS, below), max_leaves=6
    ),
)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


def test_yaml_is_read_as_kubernetes_reads_it():
    text = "\ufeffa: 2024-01-01\r\nb: =\r\nc: 12:30\r\nd: 2e+06\r\n1: &x {k: yes}\r\ne: {<<: *x}\r\n---\r\n".encode()
    expected = {"a": "2024-01-01", "b": "=", "c": "12:30", "d": 2000000, "1": {"k": True}, "e": {"k": True}}
    assert manifests.parse(text, "file") == [expected]


@pytest.mark.parametrize("text", [BOMB, "[" * 200 + "]" * 200, "&a [*a]"], ids=["aliases", "depth", "cycle"])
def test_yaml_past_the_limits_is_refused(text):
    with pytest.raises(Failure, match="input-too-large"):
        manifests.parse(text, "file")


def test_every_faulty_object_is_reported():
    with pytest.raises(Failure) as raised:
        manifests.objects_in(["text", obj("ConfigMap", 7), obj("Secret", "a", stringData={"pin": 1234})], "src")
    assert [each.path for each in raised.value.findings] == ["src[0]", "src[1].metadata.name", "src[2].stringData.pin"]


def guard_deletions(old, new):
    return [finding for each in dropped(old, new) for finding in deletion_hazards(each, LOSSES)]


@pytest.mark.parametrize(
    ("old", "guarded"),
    [
        (obj("PersistentVolumeClaim", "a"), True),
        (obj("PersistentVolumeClaim", "a", metadata={"annotations": {"helm.sh/resource-policy": "keep"}}), False),
        (obj("NodeSet", "a", api="slinky.slurm.net/v1beta1"), True),
        (obj("MySQLCluster", "a", api="moco.cybozu.com/v1beta2"), True),
        (obj("StatefulSet", "a", api="apps/v1", spec={"volumeClaimTemplates": [{}]}), True),
        (workload("a", kind="StatefulSet"), False),
        (obj("Secret", "a", data={"munge.key": ""}), True),
        (obj("Secret", "a", type="kubernetes.io/tls", data={"tls.key": ""}), False),
        (obj("Secret", "a", data={"sssd.conf": ""}), False),
    ],
)
def test_the_deletion_guard(old, guarded):
    consents = [finding.allow_keys for finding in guard_deletions([old], [])]
    assert consents == [(f"deletes-stateful:{old['kind']}/a",)] * guarded
    assert guard_deletions([old], [{**old, "apiVersion": old["apiVersion"].replace("v1", "v9")}]) == []


@given(TREES, TREES)
def test_trees_agree_once_their_differing_paths_are_gone(left, right):
    paths = list(comparison.differing_paths(left, right))
    assert bool(paths) == (left != right)
    for path in paths:
        left, right = comparison.without_path(left, path), comparison.without_path(right, path)
    assert left == right


@given(st.text(st.characters(codec="utf-8"), max_size=20))
def test_a_secret_is_scrubbed_in_each_spelling(text):
    secret = f"S3CRET{text}END"
    echoes = [secret, json.dumps(secret), repr(secret), base64.b64encode(secret.encode()).decode()]
    assert [Scrubber([secret]).text(echo).strip("'\"") for echo in echoes] == ["********"] * 4


def test_a_short_secret_leaves_longer_words_alone():
    assert Scrubber(["slurm"]).text("slurmd on slurm-0 got slurm") == "slurmd on slurm-0 got ********"


@pytest.mark.parametrize(
    ("status", "awaited"),
    [
        ({"observedGeneration": 1}, "its controller has not seen the current generation"),
        ({"updatedReplicas": 0}, "0 of 1 pods are updated"),
        ({"replicas": 2}, "1 old pods remain"),
        ({"availableReplicas": 0}, "0 of 1 pods are available"),
        ({}, None),
    ],
)
def test_rolled_out_means_the_current_generation_in_full(status, awaited):
    done = {"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
    live = {**workload("a"), "metadata": {"generation": 2}, "status": {**done, **status}}
    assert readiness.rolled_out(live) == awaited


def test_dead_ends():
    failed = {"conditions": [{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}]}
    assert "BackoffLimitExceeded" in rollout_failure(obj("Job", "a", status=failed))
    stalled = {"observedGeneration": 1, "conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]}
    assert rollout_failure(obj("Deployment", "a", metadata={"generation": 1}, status=stalled))
    assert not rollout_failure(obj("Deployment", "a", metadata={"generation": 2}, status=stalled))
