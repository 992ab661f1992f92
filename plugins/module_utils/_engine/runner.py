"""The one runner: plan, gate, take the Lease, plan again, carry out the steps, roll back, and report."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import takewhile

from .._cluster.daemons import stopping
from .._cluster.journal import JournalEntry
from .._core.errors import findings_of
from .._core.findings import Failure, Finding, apply_allow_list, blockers
from .._core.plan import Change
from .gate import Planned, plan_operation
from .journal import Journal
from .operation import Operation, Result, Rollback, Step
from .run import Run, abandon


def preview(operation: Operation) -> Result:
    """What a run would do. Nothing is written."""
    return plan_operation(operation, preview=True).result()


def run_operation(operation: Operation) -> Result:
    """Carries the operation out, or in check mode previews it. A run that fails still returns what it changed."""
    if operation.clients.check_mode:
        return preview(operation)
    planned = plan_operation(operation, preview=False)
    if blockers(planned.findings) or not planned.steps:
        return planned.result()
    run = Run(operation, Result(findings=list(planned.findings), started=True))
    with _reporting(run):
        before, leased, after = _parts(planned.steps)
        _Steps(run).carry_out(before)
        if any(step.journaled or step.plan.changes or planned.abandons for step in leased):
            _exclusively(run)
        else:
            _Steps(run).carry_out([*leased, *after])
    return run.result


def run_within(outer: Run, operation: Operation) -> None:
    """Runs another operation as the work of a step. It is planned once, under the Lease, and has its own journal."""
    run = Run(operation, Result(started=True), outer.lease)
    outer.result.parts[outer.step] = run.result
    with _reporting(run):
        _exclusively(run)
    outer.changed(run.result.plan.changes)
    outer.result.wrote |= run.result.wrote
    if run.result.failed:
        raise Failure(*run.result.findings)
    outer.result.findings += run.result.findings


def refuse_unconfirmed(operation: Operation) -> None:
    """Raises at once, for an operation that has costly reading to do before it can plan."""
    if operation.unconfirmed and not operation.clients.check_mode:
        raise Failure(*operation.unconfirmed)


@contextmanager
def _reporting(run: Run) -> Iterator[None]:
    result = run.result
    stopped: Sequence[Finding] = ()
    try:
        yield
    except Exception as error:
        stopped = findings_of(error)
    # A hazard that was raised has stopped the run, whatever the allow list says.
    result.findings = apply_allow_list([*result.findings, *stopped], (), run.operation.allow_option)
    result.wrote |= any(result.changes.values())


def _parts(steps: Sequence[Step]) -> tuple[list[Step], list[Step], list[Step]]:
    """The steps before the Lease, under it and after it."""
    working = [step for step in steps if step.name]
    before = list(takewhile(lambda step: not step.leased, working))
    rest = working[len(before) :]
    return before, [step for step in rest if step.leased], [step for step in rest if not step.leased]


def _exclusively(run: Run) -> None:
    """Plans under the Lease, as another run may have changed the cluster, and carries that plan out."""
    operation = run.operation
    with run.exclusive() as lease:
        planned = plan_operation(operation, preview=False)
        run.result.findings = list(planned.findings)
        if blockers(planned.findings):
            return
        before, leased, after = _parts(planned.steps)
        _Steps(run).carry_out([step for step in before if step.name not in run.saved])
        if planned.abandons:
            run.result.wrote = True
            abandon(operation.clients, operation.description)
        journal = Journal(operation.clients, operation.description, lease, _entry(operation, planned))
        run.resumed = planned.start.resumed
        run.result.saved |= journal.entry.done
        _Steps(run, journal).carry_out(leased)
        journal.close()
    _Steps(run).carry_out(after)


def _entry(operation: Operation, planned: Planned) -> JournalEntry:
    clients = operation.clients
    if planned.start.resumed and (entry := planned.start.unfinished):
        clients.progress(f"{operation.name} {operation.description.name}: going on with the run of {entry.started}")
    else:
        entry = JournalEntry(operation.name, operation.goal, f"{clients.clock.now():%Y-%m-%dT%H:%M:%SZ}")
    return replace(entry, done={**operation.already_done, **entry.done})


class _Steps:
    """Carries out a list of steps, with the journal if they hold the Lease."""

    def __init__(self, run: Run, journal: Journal | None = None) -> None:
        self._run, self._journal, self._pauses = run, journal, False

    def carry_out(self, steps: Sequence[Step]) -> None:
        run = self._run
        self._pauses = any(step.restarts_slurmctld for step in steps)
        with run.cleanup:
            if self._pauses:
                run.cleanup.callback(run.pause.end)
            for rollback in (step.rollback for step in steps if step.rollback):
                if next((each.name for each in rollback.steps if each.journaled), None) in run.saved:
                    raise Failure(*self._roll_back(rollback, None))
            for step in steps:
                try:
                    self._step(step)
                except Failure as cause:
                    if step.on_failure:
                        step.on_failure(run, cause)
                        continue
                    if not step.rollback or not step.rollback.applies(run, cause):
                        raise
                    raise Failure(*cause.findings, *self._roll_back(step.rollback, cause)) from None

    def _roll_back(self, rollback: Rollback, cause: Failure | None) -> Iterable[Finding]:
        run = self._run
        try:
            run.check_lease()
            if refusal := rollback.unsafe(run):
                return [refusal]
            for step in rollback.steps:
                self._step(step)
            if rollback.closes_journal and self._journal:
                self._journal.close()
                run.result.wrote &= bool(rollback.steps)  # With nothing to undo, only the journal had been written.
        except Failure as failure:
            return rollback.failed(run, failure)
        return rollback.succeeded(run, cause)

    def _step(self, step: Step) -> None:
        run, journal = self._run, self._journal if step.journaled else None
        if (journal and step.name in run.saved) or (step.when and not step.when(run)):
            return
        run.check_lease()
        work = partial(self._work, step)
        run.result.saved[step.name] = journal.step(step.name, work, harmless=step.harmless) if journal else work()

    def _work(self, step: Step) -> object:
        run, operation = self._run, self._run.operation
        run.step = step.name
        run.changed(())
        run.result.wrote |= bool(self._journal and step.journaled and not step.harmless)
        if step.restarts_slurmctld:
            run.pause.begin()
        elif self._pauses and step.journaled:
            run.pause.end()
        if step.stops:
            stopping.stop_daemons(operation.clients, operation.description, *step.stops)
        if not step.apply:
            run.apply(step.plan)
            return None
        try:
            saved = step.apply(run)
        except Exception as error:
            run.changed(() if step.replans else map(Change.unfinished, step.plan.changes))
            run.changed(error.changes if isinstance(error, Failure) else ())
            raise
        run.changed(() if step.replans else step.plan.changes)
        return saved
