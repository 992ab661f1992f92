"""The order of a fleet, its conflicts, and where a failure stops it."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.hooks import Hooks
from ansible_collections.slipway.slurm.plugins.module_utils._features.fleet.hooks import locate
from ansible_collections.slipway.slurm.plugins.module_utils._features.fleet.progress import progress
from ansible_collections.slipway.slurm.plugins.module_utils._features.fleet.waves import (
    CANARY,
    FleetMember,
    conflicts,
    waves,
)
from hypothesis import given
from hypothesis import strategies as st

ONE, OTHER = {"op": {"version": "1", "namespace": "n"}}, {"op": {"version": "2", "namespace": "n"}}


def order(*members):
    return " ".join(map("".join, waves(members)))


def test_canaries_go_first_and_numbers_count_as_numbers():
    assert (
        order(
            FleetMember("a", 10), FleetMember("b", 2), FleetMember("c", CANARY), FleetMember("d"), FleetMember("e", 2)
        )
        == "c d be a"
    )


@pytest.mark.parametrize(
    ("size", "expected"), [("", "abcde"), ("2", "ab cd e"), ("60%", "abc de"), ("1%", "a b c d e")]
)
def test_a_size_splits_a_wave(size, expected):
    assert order(*(FleetMember(name, size=size) for name in "abcde")) == expected


def test_one_cluster_installs_a_shared_operator_before_the_others_use_it():
    user, installer = FleetMember("a", operator="x"), FleetMember("b", operator="x", pending=True)
    more = FleetMember("c", operator="x", pending=True), FleetMember("d", operator="y", pending=True)
    assert order(user, installer, *more) == "bd ac"
    assert order(FleetMember("e", CANARY, operator="x", pending=True), user, installer, *more) == "e abcd"
    assert order(user, FleetMember("b", operator="x")) == "ab"


fleets = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from(["", "1", "3", "50%"]), st.sampled_from("xy"), st.booleans()),
    min_size=1,
    max_size=9,
).map(lambda rows: [FleetMember(f"h{n}", *row[:3], pending=row[3]) for n, row in enumerate(rows)])


@given(fleets)
def test_every_cluster_has_one_turn_in_rank_and_no_installer_has_company(members):
    by_name = {each.name: each for each in members}
    found = [[by_name[name] for name in wave] for wave in waves(members)]
    flat = [each for wave in found for each in wave]
    assert sorted(each.name for each in flat) == sorted(by_name)
    assert [each.rank for each in flat] == sorted(each.rank for each in members)
    assert all(len({each.rank for each in wave}) == 1 for wave in found)
    assert all(len(wave) <= int(each.size) for wave in found for each in wave if each.size.isdigit())
    for operator in {each.operator for each in members if each.pending}:
        first = next(wave for wave in found if any(each.pending and each.operator == operator for each in wave))
        assert [each.operator for each in first].count(operator) == 1


@given(fleets, st.sets(st.integers(0, 8)))
def test_no_wave_starts_after_one_that_failed(members, numbers):
    places = {each.name: [{"place": {"rank": each.rank, "size": each.size}}] for each in members}
    operators = {each.name: [{"uses": {"operator": each.operator, "pending": each.pending}}] for each in members}
    failing, turns, taken = {f"h{n}" for n in numbers}, {}, []
    while (now := progress(places, operators, turns)).due:
        taken.append(now.due)
        turns |= {host: [{"failed": host in failing}] for host in now.due}
    last = next((n for n, wave in enumerate(now.waves, 1) if failing & set(wave)), len(now.waves))
    assert taken == now.waves[:last]
    assert {host for host, own in now.by_host.items() if "findings" in own} == places.keys() - turns.keys()


def test_only_managers_of_one_operator_can_conflict():
    members = [
        FleetMember("a", operator="x", requirements=ONE),
        FleetMember("b", operator="x"),
        FleetMember("c", operator="y", requirements=OTHER),
    ]
    assert not list(conflicts([*members, FleetMember("d", operator="x", requirements=ONE)]))
    found = dict(conflicts([*members, FleetMember("d", operator="x", requirements=OTHER)]))
    assert found.keys() == {"a", "d"}
    assert found["a"].reason == "This cluster shares the release op with d, and wants another version."


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"\xef\xbb\xbf- debug:\r\n    msg: !unsafe '{{'\r\n", None),
        (b"---\n# Nothing yet.\n", None),
        (b"$ANSIBLE_VAULT;1.1;AES256\n3132\n", None),
        (b"- debug:\n msg: 's3cret\n", "is not YAML at line"),
        (b"\xff\xfe\xfd", "is not YAML"),
        (b"debug: {msg: s3cret}\n", "is not a list of tasks"),
        (b"- hosts: all\n", "is a playbook"),
    ],
)
def test_a_hook_is_a_list_of_tasks(tmp_path, content, fault):
    (tmp_path / "hook.yml").write_bytes(content)
    found, findings = locate(Hooks(after_verify="hook.yml"), [str(tmp_path / "absent"), str(tmp_path)])
    assert found == ({} if fault else {"after_verify": str(tmp_path / "hook.yml")})
    assert [fault in each.reason and "s3cret" not in each.reason for each in findings] == [True] * bool(fault)
