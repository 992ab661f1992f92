"""A reservation that keeps jobs from starting around a restart of slurmctld.

A batch script's srun asks slurmctld for its allocation, and gives up if that is away. So a job that starts in the last
moment before a restart fails at its first srun.
"""

import re
from contextlib import suppress

from ..._clients.slurm import Slurm, SlurmError
from ..._core.clock import Clock
from ..._core.findings import Failure
from . import reservation

NAME = "slipway_restart"
SETTLE_SECONDS = 10
# It ends by itself, so that neither a killed run nor a long conversion leaves the cluster closed.
_MINUTES = 5


class Pause:
    def __init__(self, slurm: Slurm, clock: Clock) -> None:
        self._slurm, self._clock = slurm, clock
        self._may_exist = True  # A killed run may have left it.

    def begin(self) -> None:
        """Reserves every node, and gives the jobs that have just started the time to get going."""
        self._may_exist = True
        with suppress(SlurmError):  # Then no job starts either, and this stage may be what repairs Slurm.
            self._delete()  # Slurm cannot prolong one that has run out.
            settings = (f"ReservationName={NAME}", "Nodes=ALL", f"Duration={_MINUTES}", *reservation.SETTINGS)
            self._slurm.change("scontrol", "create", "reservation", *settings, repeatable=False)
            ages = self._slurm.read(str, "squeue", "--all", "--noheader", "--states=RUNNING", "--format=%M")
            young = map(int, re.findall(r"^ *0:([0-9]+) *$", ages, re.MULTILINE))
            self._clock.sleep(max(SETTLE_SECONDS - min(young, default=SETTLE_SECONDS), 0))

    def end(self) -> None:
        with suppress(Failure):  # It then runs out, and the run's own error matters more.
            if self._may_exist:
                self._delete()
            self._may_exist = False

    def _delete(self) -> None:
        if reservation.reserved(self._slurm, NAME) is not None:
            self._slurm.change("scontrol", "delete", f"ReservationName={NAME}", repeatable=False)
