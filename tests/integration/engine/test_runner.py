"""What the runner gives every operation, shown on small ones that have no safety code, against a real API server."""

import random
from dataclasses import replace
from functools import partial

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.journal import unfinished
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import (
    Failure,
    Id,
    Unhealthy,
    blocker,
    hazard,
    note,
)
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref
from ansible_collections.slipway.slurm.plugins.module_utils._core.plan import Action, Change, Plan, reported_on_failure
from ansible_collections.slipway.slurm.plugins.module_utils._engine.approval import fingerprint
from ansible_collections.slipway.slurm.plugins.module_utils._engine.gate import unconfirmed
from ansible_collections.slipway.slurm.plugins.module_utils._engine.operation import Operation, Rollback, Step
from ansible_collections.slipway.slurm.plugins.module_utils._engine.runner import run_operation, run_within
from ansible_collections.slipway.slurm.plugins.module_utils._resources.objects import plan_resources

from tests.support.killing import Point, killed_at, recording
from tests.support.modules import obj

BROKEN = blocker(Id.POD_FAILING, "pod", "It crashes.", "Correct it.")
UNDONE = note(Id.MIGRATION_UNDONE, "pod", "It is as before.", "Run again.")


class Lab:
    """Builds and runs operations whose steps make ConfigMaps."""

    def __init__(self, tools, description):
        self.tools, self.description = tools, description

    def step(self, name, **options):
        wanted = obj("ConfigMap", name, self.description.namespace)
        return Step(name, plan=plan_resources(self.tools.kube, [wanted]), **options)

    def operation(self, steps, name="paint", **options):
        return Operation(name, self.tools, self.description, lambda start: steps(), **options)

    def run(self, steps, **options):
        return run_operation(self.operation(steps, **options))

    def names(self, kind="ConfigMap", api="v1"):
        return {each["metadata"]["name"] for each in self.tools.kube.list(api, kind, self.description.namespace)}

    @property
    def leased(self):
        return bool(self.names("Lease", "coordination.k8s.io/v1"))

    @property
    def journal(self):
        return unfinished(self.tools, self.description)


@pytest.fixture
def lab(tools, cluster):
    return Lab(tools, cluster)


def fail(run=None, error=None):
    raise error or Unhealthy(BROKEN)


def ids(result):
    return [each.id for each in result.findings]


def changed(result):
    return [each.ref.name for each in result.plan.changes]


def test_check_mode_lists_the_changes_of_the_run_and_writes_nothing(lab):
    def steps():
        return [lab.step("a"), lab.step("b")]

    lab.tools.check_mode = True
    planned = lab.run(steps, unconfirmed=unconfirmed("paint", "lab", []))
    assert (changed(planned), planned.wrote, ids(planned), lab.names()) == (["a", "b"], False, [], set())
    lab.tools.check_mode = False
    assert ids(lab.run(steps, unconfirmed=unconfirmed("paint", "lab", []))) == ["not-confirmed"]
    done = lab.run(steps)
    assert (changed(done), done.wrote, lab.names()) == (["a", "b"], True, {"a", "b"})
    assert (lab.journal, lab.leased) == (None, False)


def test_a_hazard_of_the_last_step_stops_the_first_until_it_is_allowed(lab):
    def steps():
        return [lab.step("a"), Step.checks([hazard(Id.ENDS_JOBS, "nodes", "Jobs run.", "Wait.")])]

    refused = lab.run(steps)
    assert (refused.failed, refused.wrote, lab.names()) == (True, False, set())
    assert "add 'ends-jobs' to slipway_allow" in refused.findings[0].fix
    lab.description = replace(lab.description, allow=("ends-jobs",))
    assert (lab.run(steps).failed, lab.names()) == (False, {"a"})


def test_a_hazard_that_a_step_raises_fails_the_run_even_if_it_is_allowed(lab):
    lab.description = replace(lab.description, allow=("ends-jobs",))
    raised = Failure(hazard(Id.ENDS_JOBS, "nodes", "Jobs run.", "Wait."))
    assert lab.run(lambda: [Step("a", partial(fail, error=raised))]).failed


@pytest.mark.parametrize("drift", ["hazard", "change"])
def test_the_plan_under_the_lease_decides(lab, drift):
    lab.description = replace(lab.description, approved_plan=fingerprint(lab.description, lab.step("a").plan.changes))

    def steps():
        yield lab.step("a")
        if lab.leased:
            yield lab.step("b") if drift == "change" else Step.checks([BROKEN])

    result = lab.run(steps)
    assert (ids(result), result.wrote) == (["plan-differs" if drift == "change" else "pod-failing"], False)
    assert (lab.names(), lab.journal, lab.leased) == (set(), None, False)


def test_only_steps_that_change_something_take_the_lease(lab):
    held = {}

    def probe(name, **options):
        return Step(name, lambda run: held.update({name: lab.leased}), journaled=False, **options)

    def steps():
        return [probe("first", leased=False), lab.step("a", journaled=False), probe("mid"), probe("last", leased=False)]

    assert lab.run(steps).wrote
    assert held == {"first": False, "mid": True, "last": False}
    assert not lab.run(steps).wrote
    assert held == {"first": False, "mid": False, "last": False}


@pytest.mark.parametrize(("error", "id"), [(None, "pod-failing"), (KeyError("x"), "internal-error")])
def test_a_run_that_fails_reports_what_it_changed_and_no_more(lab, error, id):
    def steps():
        begun = Plan((Change(Action.UPDATE, Ref("v1", "Pod", "c")),), calls=(partial(fail, error=error),))
        return [lab.step("a"), Step("b", plan=Plan.of([lab.step("b").plan, begun, lab.step("d").plan])), lab.step("e")]

    result = lab.run(steps)
    assert (ids(result), result.wrote, changed(result), lab.names()) == ([id], True, ["a", "b", "c"], {"a", "b"})
    assert ["incomplete" in each.detail for each in result.plan.changes] == [False, False, True]
    assert (lab.journal.step, lab.leased) == ("b", False)


def test_a_step_reports_what_it_leaves_behind_outside_any_plan(lab):
    def drain_and_fail(run):
        with reported_on_failure(lambda: [Change(Action.UPDATE, Ref("slurm", "SlurmNode", "cpu-0"))]):
            fail()

    result = lab.run(lambda: [Step("a", drain_and_fail, journaled=False)])
    assert (changed(result), result.wrote) == (["cpu-0"], True)


@pytest.mark.parametrize("may_abandon", [True, False])
def test_an_accepted_journal_is_abandoned_only_by_an_operation_that_may(lab, may_abandon):
    assert lab.run(lambda: [Step("a", fail)]).failed
    lab.description = replace(lab.description, allow=("operation-unfinished:paint",))
    assert not lab.run(lambda: [lab.step("b", journaled=False)], name="other", may_abandon=may_abandon).failed
    assert (lab.names(), lab.journal is None) == ({"b"}, may_abandon)


def undoable(lab, **options):
    def remove(run):
        lab.tools.kube.delete(Ref("v1", "ConfigMap", "a", lab.description.namespace))

    rollback = Rollback(
        [Step("back-begin"), Step("back-a", remove)],
        lambda run, cause: [UNDONE if cause else BROKEN],
        applies=lambda run, cause: isinstance(cause, Unhealthy),
        **options,
    )
    return [lab.step("a", rollback=rollback), Step("prove", fail, rollback=rollback)]


def test_a_rollback_undoes_the_work_and_closes_the_journal(lab):
    assert ids(lab.run(partial(undoable, lab))) == ["pod-failing", "migration-undone"]
    assert (lab.names(), lab.journal) == (set(), None)


def test_a_rollback_that_is_unsafe_is_not_tried(lab):
    halted = blocker(Id.UPGRADE_HALTED, "pod", "It has converted.", "Restore.")
    assert ids(lab.run(partial(undoable, lab, unsafe=lambda run: halted))) == ["pod-failing", "upgrade-halted"]
    assert (lab.names(), lab.journal.step) == ({"a"}, "prove")


def test_a_lost_connection_is_no_reason_to_roll_back(lab):
    def steps():
        first, second = undoable(lab)
        return [first, replace(second, apply=partial(fail, error=Failure(replace(BROKEN, id=Id.API_UNREACHABLE))))]

    assert (ids(lab.run(steps)), lab.names()) == (["api-unreachable"], {"a"})


def test_the_run_after_a_killed_rollback_finishes_it_and_stops(lab):
    with killed_at(Point("back-a", False)):
        lab.run(partial(undoable, lab))
    with recording() as points:
        assert lab.run(partial(undoable, lab)).failed
    assert ({each.step for each in points}, lab.names(), lab.journal) == ({"back-a"}, set(), None)


def test_an_operation_within_another_has_its_own_journal_and_reports_through_it(lab):
    def phase(name, *more):
        inner = lab.operation(lambda: [lab.step(name), *more], goal=name)
        return Step(name, lambda run: run_within(run, inner), replans=True, journaled=False, leased=False)

    result = lab.run(lambda: [phase("a"), phase("b", Step("prove", fail)), phase("c")])
    assert (ids(result), changed(result), lab.journal.goal) == (["pod-failing"], ["a", "b"], "b")
    assert {name: each.failed for name, each in result.parts.items()} == {"a": False, "b": True}


@pytest.mark.parametrize("seed", range(4))
def test_any_kills_leave_each_due_step_done_in_order(lab, seed):
    dice, log = random.Random(seed), []
    names = [f"s{number}" for number in range(6)]
    skipped = set(dice.sample(names[1:], 2))
    due = [name for name in names if name not in skipped]

    def steps():
        for name in names:
            yield Step(name, lambda run: log.append(run.step) or run.step, when=lambda _, n=name: n not in skipped)

    for name in sorted(dice.sample(due, 3)):
        with killed_at(Point(name, dice.random() < 0.5)):
            lab.run(steps)
    assert lab.run(steps).saved == {name: name for name in due}
    assert log == sorted(log) and set(log) == set(due) and len(log) <= len(due) + 3
    assert lab.journal is None
