"""Whatever owns what, a destroy takes nothing that it says it keeps."""

from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._features.destroy.deletion_plan import plan_deletion
from hypothesis import given
from hypothesis import strategies as st

KINDS = ["PersistentVolumeClaim", "MySQLCluster", "Deployment", "SlurmCluster"]


@st.composite
def forests(draw):
    objects = []
    for number in range(draw(st.integers(1, 8))):
        owner = draw(st.none() | st.sampled_from(objects)) if objects else None
        owners = [{"uid": owner["metadata"]["uid"]}] if owner else []
        metadata = {"name": f"o{number}", "uid": str(number), "ownerReferences": owners}
        objects.append({"apiVersion": "v1", "kind": draw(st.sampled_from(KINDS)), "metadata": metadata})
    return draw(st.permutations(objects))


def survivors(objects, removals):
    """As Kubernetes' garbage collector leaves them."""
    orphaning, gone = dict(removals), {}
    for obj in sorted(objects, key=lambda each: int(each["metadata"]["uid"])):
        cascades = any(gone.get(owner["uid"]) == "cascade" for owner in obj["metadata"]["ownerReferences"])
        if cascades or Ref.of(obj) in orphaning:
            gone[obj["metadata"]["uid"]] = "orphan" if orphaning.get(Ref.of(obj)) and not cascades else "cascade"
    return [obj for obj in objects if obj["metadata"]["uid"] not in gone]


def data(objects):
    return [obj for obj in objects if obj["kind"] in KINDS[:2]]


@given(forests())
def test_all_data_stays_also_after_a_killed_run_that_purged(objects):
    purging = plan_deletion(objects, objects, {}, lambda category, obj: True)
    assert survivors(objects, purging.with_earlier({})) == []
    keeping = plan_deletion(objects, objects, {}, lambda category, obj: False)
    for earlier in ({}, dict(purging.with_earlier({}))):
        assert data(survivors(objects, keeping.with_earlier(earlier))) == data(objects)


@given(forests(), st.data())
def test_a_purge_by_name_takes_no_other_data(objects, choose):
    named = choose.draw(st.sampled_from(objects))
    parts = plan_deletion(objects, objects, {}, lambda category, obj: obj is named)
    left = survivors(objects, parts.with_earlier({}))
    assert [obj for obj in data(objects) if obj not in left] in ([], [named])
