"""Kills a journaled operation at a chosen step, with no help from the product.

    with recording() as points:
        run()
    for point in points:
        start_afresh()
        with killed_at(point):
            run()
        run()

Give each run a Context of its own. `kill_at_line` is for a real process.
"""

import os
import signal
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._engine.journal import Journal


class Killed(BaseException):
    """No `except Exception` catches it. `finally` blocks do run, so the Lease is free for the next run at once."""


class Point(NamedTuple):
    """`worked` is the worse moment: the step has had its effect, and the journal does not know."""

    step: str
    worked: bool


@contextmanager
def watching(at):
    step = Journal.step

    def watched(journal, name, work, **options):
        def interruptible():
            at(Point(name, False))
            saved = work()
            at(Point(name, True))
            return saved

        return step(journal, name, interruptible, **options)

    with patch.object(Journal, "step", watched):
        yield


@contextmanager
def recording():
    points = []
    with watching(points.append):
        yield points


@contextmanager
def killed_at(point):
    """Fails the test if the run never gets there."""

    def kill(reached):
        if reached == point:
            raise Killed

    with watching(kill), pytest.raises(Killed):
        yield


def kill_at_line(process, text):
    """SIGKILL a Popen(start_new_session=True, stdout=PIPE, text=True) when it prints `OPERATION CLUSTER: STEP`."""
    said = []
    for line in process.stdout:
        said.append(line)
        if text in line:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return
    pytest.fail(f"The run ended without printing {text!r}:\n{''.join(said)}")
