"""`make demo`: start the sandbox, create the cluster of inventories/sandbox, and run a job on it."""

import subprocess
import sys
import time

from sandbox import lifecycle
from sandbox.errors import SandboxError
from sandbox.image import rootfs
from sandbox.state import CHECKOUT, State

_LOGIN = ("kubectl", "exec", "--namespace=slurm", "deploy/demo-login-slinky", "--container=login", "--")
_RECORD_SECONDS = 60


def inside(state: State, *command: str, shown: bool = False) -> str:
    stdout = None if shown else subprocess.PIPE
    done = subprocess.run(state.enter(list(command), CHECKOUT), env=state.environment(), stdout=stdout, text=True)
    if done.returncode:
        raise SandboxError(f"The demo stopped at: {' '.join(command)}")
    return done.stdout or ""


def run_job(state: State) -> str:
    """The job's record, which reaches slurmdbd a moment after the job ends."""
    options = ("--parsable", "--job-name=hello", "--nodes=2", "--chdir=/home", "--wrap=srun hostname")
    job = inside(state, *_LOGIN, "sbatch", *options).strip()
    deadline = time.monotonic() + _RECORD_SECONDS
    while True:
        record = inside(state, *_LOGIN, "sacct", "-X", f"--jobs={job}", "--format=JobID,JobName,NNodes,NodeList,State")
        if "COMPLETED" in record:
            return record
        if time.monotonic() > deadline:
            raise SandboxError(f"The job did not complete:\n{record}")
        time.sleep(1)


def main() -> None:
    state = State.named()
    lifecycle.up(state, suites=[rootfs.STABLE])
    inside(state, "ansible-playbook", "--inventory=inventories/sandbox", "slipway.slurm.create", shown=True)
    print(run_job(state))
    print(f"This is {inside(state, *_LOGIN, 'sinfo', '--version').strip()} from Debian, whatever the image tags say.")
    print(f"Log in:  .venv/bin/python -m sandbox exec kubectl exec -it {' '.join(_LOGIN[2:])} bash")
    print("End it:  .venv/bin/python -m sandbox down")


if __name__ == "__main__":
    try:
        main()
    except SandboxError as error:
        sys.exit(str(error))
