"""Packages the charts and loads the images. A process of its own, so that a reload sees today's code."""

import sys

from sandbox import charts
from sandbox.errors import SandboxError
from sandbox.image import archive
from sandbox.standin.registry import FRONT_ENDS
from sandbox.state import State


def main(state: State) -> None:
    names = [each.name for each in FRONT_ENDS]
    if unknown := sorted(set(state.without) - set(names)):
        raise SandboxError(f"There is no stand-in called {', '.join(unknown)}. Choose from {', '.join(names)}.")
    charts.package(state.folder / "charts", state.real_crds)
    aliases = sorted({image for each in FRONT_ENDS for image in each.images})
    archive.load_ours(state.folder / "images.tar", state.suites, aliases)


if __name__ == "__main__":
    try:
        main(State.named())
    except SandboxError as error:
        sys.exit(str(error))
