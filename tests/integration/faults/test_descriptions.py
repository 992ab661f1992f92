"""What holds for any description and any change to it, on a real API server with no pods."""

import random
from collections import Counter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.clusters import secret
from tests.support.descriptions import SLINKY, SUNK, SUNK_CLUSTER
from tests.support.modules import changed, ids, obj, ok

DRAWS = {"slinky": SLINKY, "sunk": SUNK, "sunkcluster": SUNK_CLUSTER}
# What this server needs, with no nodes, no directory and one operator; then all that a consent without a name can ask.
CONSENTS = [
    "mixed-releases",
    "node-capacity",
    "directory-unreachable",
    "access-unverified",
    "slurm-silent",
    "version-skew",
]
CONSENTS += ["ends-jobs", "deletes-stateful", "replaces-key", "database-unverified"]
BACKENDS = {
    "slinky": {"1": ["mariadb"]},
    "sunk": {"6": ["bitnami", "mariadb"], "7": ["bitnami", "moco"], "8": ["moco"]},
}


def furnished(cluster):
    """A namespace with all that the descriptions name."""
    namespace = cluster.namespace()
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    for name in ("homes", "d"):
        cluster.kube.create(obj("PersistentVolumeClaim", name, namespace, spec=claim))
    cluster.kube.create(secret("registry", namespace, config="{}"))
    cluster.kube.create(secret("mine", namespace, **{"sssd.conf": "[sssd]\n"}))
    return namespace


def sections(platform, version, drawn, dice):
    _, nodes, more = drawn
    if platform == "sunkcluster":  # The drawn override is a field that this server's schema refuses.
        more = {key: value for key, value in more.items() if key != "overrides"}
    backend = dice.choice([None, *BACKENDS.get(platform, {}).get(version[0], ())])
    return {"nodes": nodes, **({"database": {"backend": backend}} if backend else {}), **more}


def state(cluster, namespace):
    """A Secret that a description fills is no state, but what was generated for one is."""
    return {
        ref: (each["metadata"]["uid"], each.get("immutable") and each["data"])
        for ref, each in cluster.stateful(namespace).items()
    }


def check(cluster, platform, first, second, dice):
    """Whether each change was accepted, of one section from the first description's to the second's."""
    version = "1.2.1" if platform == "slinky" else first[0]  # The server has one release of Slinky's CRDs.
    namespace = furnished(cluster)
    before, other = (sections(platform, version, drawn, dice) for drawn in (first, second))
    bare = cluster.describe(platform, namespace, version=version, allow=CONSENTS)
    ok(cluster.run("cluster", {**bare, **before}))
    assert changed(cluster.run("cluster", {**bare, **before}, check=True)) == []

    adopted = ok(cluster.run("adopt", bare))["variables"]
    assert set(changed(cluster.run("cluster", {**adopted, **bare}, check=True))) <= {
        f"update Secret/{namespace}-slipway"
    }

    differing, accepted = sorted(key for key in {*before, *other} if before.get(key) != other.get(key)), []
    for key in dice.sample(differing, min(len(differing), 2)):
        after = {name: section for name, section in {**before, key: other.get(key)}.items() if section}
        accepted.append(change(cluster, {**bare, **after}))
        before = after if accepted[-1] else before
    return accepted


def change(cluster, description):
    """Whether it was accepted. One that is refused has written nothing."""
    held, mark = state(cluster, description["namespace"]), cluster.server.audit.mark()
    result = cluster.run("cluster", description)
    assert held.items() <= state(cluster, description["namespace"]).items()
    if result.get("failed"):
        assert "internal-error" not in ids(result), result["msg"]
        assert cluster.server.audit.writes(mark) == [], result["msg"]
    else:
        assert changed(cluster.run("cluster", description, check=True)) == []
    return not result.get("failed")


@pytest.mark.parametrize("examples", [6, pytest.param(60, marks=pytest.mark.soak)])
@pytest.mark.parametrize("platform", DRAWS)
def test_it_converges_is_adopted_as_it_is_and_no_change_deletes_state(cluster, platform, examples):
    accepted = Counter()

    @settings(max_examples=examples, phases=[Phase.generate])
    @given(DRAWS[platform], DRAWS[platform], st.integers(0, 1000))
    def holds(first, second, seed):
        accepted.update(check(cluster, platform, first, second, random.Random(seed)))

    holds()
    assert accepted[True]
