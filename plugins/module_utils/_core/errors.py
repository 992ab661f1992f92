"""Turns any exception into findings."""

import sys
import traceback
from pathlib import Path

from .findings import Failure, Finding, Id, blocker

_DISTRIBUTIONS = {"yaml": "PyYAML", "websocket": "websocket-client", "urllib3": "kubernetes"}


def findings_of(error: Exception) -> tuple[Finding, ...]:
    if isinstance(error, Failure):
        return error.findings
    if isinstance(error, ModuleNotFoundError):
        return (missing_package(error.name or "", sys.executable),)
    return (_defect(error),)


def missing_package(module: str, interpreter: str) -> Finding:
    top = module.partition(".")[0]
    package = _DISTRIBUTIONS.get(top, top)
    reason = f"The Python at {interpreter} lacks the package {package}."
    return blocker(Id.PYTHON_PACKAGE_MISSING, package, reason, f"Run: {interpreter} -m pip install {package}")


def _defect(error: Exception) -> Finding:
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    place = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    fix = "This is a defect in slipway.slurm; please report it with this message. Running again is safe."
    return blocker(Id.INTERNAL_ERROR, place, f"Unexpected {type(error).__name__}: {error}.", fix)
