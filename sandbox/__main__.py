"""The command line."""

import argparse
import os
import sys
from pathlib import Path

from sandbox import lifecycle
from sandbox.errors import SandboxError
from sandbox.image import rootfs
from sandbox.rehearsal.run import rehearse
from sandbox.state import State


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="python -m sandbox",
        description="A throw-away Kubernetes for Slurm clusters. SLIPWAY_SANDBOX chooses one, by name or folder.",
    )
    verbs = main.add_subparsers(dest="verb", required=True)
    verbs.add_parser("install", help="get the programs and build the image, into SLIPWAY_CACHE")
    up = verbs.add_parser("up", help="install what is lacking and start the sandbox")
    up.add_argument("--real-crds", type=Path, metavar="FOLDER", help="use the vendors' own CRDs from this folder")
    up.add_argument("--without", action="append", default=[], metavar="STAND_IN", help="leave a stand-in switched off")
    up.add_argument("--slurm", choices=("both", "stable"), help="stable: run Debian stable's Slurm under every tag")
    verbs.add_parser("down", help="end the sandbox and remove its state")
    inside = verbs.add_parser("exec", help="run a command inside, with KUBECONFIG set and the tools on PATH")
    inside.add_argument("command")
    inside.add_argument("arguments", nargs=argparse.REMAINDER)
    verbs.add_parser("load", help="load images from a docker or OCI archive").add_argument("archive", type=Path)
    verbs.add_parser("reload", help="take in changes to the stand-ins' charts, scripts and operator")
    verbs.add_parser("restart-api", help="kill the API server and start it again")
    rehearsal = verbs.add_parser("rehearse", help="run a migration on a copy, in a sandbox of its own")
    rehearsal.add_argument("folder", type=Path, help="what the playbook slipway.slurm.rehearsal wrote")
    rehearsal.add_argument("--keep", action="store_true", help="leave the sandbox up afterwards")
    return main


def become(state: State, command: list[str]) -> None:
    line = state.enter(command, Path.cwd())
    os.execvpe(line[0], line, state.environment())


def main(options: argparse.Namespace) -> None:
    state = State.named()
    match options.verb:
        case "install":
            lifecycle.install()
        case "up":
            suites = [rootfs.STABLE] if options.slurm == "stable" else rootfs.SUITES
            started = lifecycle.up(state, options.real_crds and options.real_crds.resolve(), options.without, suites)
            print(
                f"The sandbox {'is up' if started else 'was up already'}. Try: python -m sandbox exec kubectl get nodes"
            )
        case "down":
            lifecycle.down(state)
        case "exec":
            become(state, [options.command, *options.arguments])
        case "load":
            become(state, ["ctr", "--namespace", "k8s.io", "images", "import", str(options.archive)])
        case "reload":
            lifecycle.reload(state)
        case "restart-api":
            lifecycle.restart_api_server(state)
        case "rehearse":
            own = State.named(os.environ.get("SLIPWAY_SANDBOX") or "rehearsal")
            rehearse(options.folder.resolve(), own, keep=options.keep)


if __name__ == "__main__":
    try:
        main(parser().parse_args())
    except SandboxError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
