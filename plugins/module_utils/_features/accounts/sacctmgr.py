"""Reads and writes Slurm's accounts from slurmctld's pod."""

from collections.abc import Callable, Iterator, Sequence

from ..._clients.slurm import Slurm
from ..._config.accounts.state import LiveAccounts
from .commands import Command
from .listing import NOTE_OUTDATED, SCRIPT, read_live_accounts

# So that one exec stays well inside its time limit on a slow database.
_OBJECTS_AT_ONCE = 250
# sacctmgr reads through readline, which must not take a letter for an editing key.
_BATCH = "LC_ALL=C.UTF-8 INPUTRC=/dev/null sacctmgr --immediate 2>&1 >/dev/null || true"


def read(slurm: Slurm) -> LiveAccounts:
    return slurm.read(read_live_accounts, "sh", "-c", SCRIPT)


def write(slurm: Slurm, commands: Sequence[Command], before_batch: Callable[[int], object]) -> str:
    """Runs the commands, and returns sacctmgr's complaints. Only another read tells what was done.

    Its exit code does not: it is 0 where a running job stops a deletion, and 1 where nothing was left to change.
    """
    said, done = [], 0
    for batch in _batches(commands):
        before_batch(done)
        said.append(slurm.change("sh", "-c", _BATCH, repeatable=False, stdin="\n".join([*batch, "exit", ""])))
        done += len(batch)
    return " ".join(" ".join(said).split())


def note_outdated(slurm: Slurm) -> None:
    """Leaves a mark by which later reads say that a reload is due, until there has been one."""
    slurm.change("sh", "-c", NOTE_OUTDATED, repeatable=True)


def reload(slurm: Slurm) -> None:
    slurm.change("scontrol", "reconfigure", repeatable=True)


def _batches(commands: Sequence[Command]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for command in commands:
        if batch and size + command.size > _OBJECTS_AT_ONCE:
            yield batch
            batch, size = [], 0
        batch.append(command.line)
        size += command.size
    if batch:
        yield batch
