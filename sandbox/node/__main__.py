"""Brings the sandbox up, then stays to reload the stand-ins on SIGUSR2 and restart the API server on SIGUSR1."""

import os
import queue
import signal
import sys
from pathlib import Path

from sandbox import apiserver
from sandbox.directory import servers as directories
from sandbox.errors import SandboxError
from sandbox.node import isolation, runtime, services
from sandbox.process import Daemons, run
from sandbox.standin.api import NODE, Api, ApiError, Kind, Object
from sandbox.standin.kube import ready
from sandbox.standin.registry import FRONT_ENDS
from sandbox.standin.volumes import DEFAULT_CLASS
from sandbox.state import ADDRESS, API_PORT, NODE_NAME, State


def start(daemons: Daemons, state: State) -> None:
    isolation.isolate(state)
    apiserver.start(daemons, state.folder, ADDRESS, API_PORT, "--kubelet-preferred-address-types=InternalIP")
    runtime.start_containerd(daemons, state)
    services.serve_charts(state.folder / "charts")
    directories.start(daemons, state)
    daemons.wait_for("containerd", Path("/run/containerd/containerd.sock").exists)
    run(sys.executable, "-m", "sandbox.node.content")
    apiserver.wait_until_ready(daemons, state.api)
    runtime.start_kubelet(daemons, state, {key: text for each in FRONT_ENDS for key, text in each.node_labels.items()})
    services.start_controllers(daemons, state)
    start_standins(daemons, state)
    furnish(daemons, Api(state.api.system_kubeconfig))


def start_standins(daemons: Daemons, state: State) -> None:
    daemons.start("standin", sys.executable, "-m", "sandbox.standin", state.api.system_kubeconfig, *state.without)


def furnish(daemons: Daemons, api: Api) -> None:
    """Add storage and GPUs, and wait until a pod could be scheduled."""

    def read(path: str) -> Object:
        try:
            return api.call("GET", path)
        except ApiError:
            return {}

    def schedulable() -> bool:
        found = read(node)
        return ready(found) and not found["spec"].get("taints")

    node = NODE.path(name=NODE_NAME)
    api.call("POST", Kind("storage.k8s.io/v1", "StorageClass").path(), DEFAULT_CLASS)
    daemons.wait_for("the node to register", lambda: read(node))
    gpus = {"nvidia.com/gpu": str(runtime.GPUS)}
    api.call(
        "PATCH", f"{node}/status", {"status": {"capacity": gpus, "allocatable": gpus}}, "application/merge-patch+json"
    )
    daemons.wait_for("the node to be ready", schedulable)
    daemons.wait_for("the controllers", lambda: read("/api/v1/namespaces/default/serviceaccounts/default"))


def main() -> None:
    state = State.named()
    daemons = Daemons(state.logs)
    requests: queue.SimpleQueue[int] = queue.SimpleQueue()
    for each in (signal.SIGUSR2, signal.SIGUSR1):
        signal.signal(each, lambda number, _: requests.put(number))
    os.umask(0o022)
    start(daemons, state)
    while True:
        state.ready_file.touch()
        if requests.get() == signal.SIGUSR1:
            daemons.restart("kube-apiserver")
            apiserver.wait_until_ready(daemons, state.api)
            continue
        run(sys.executable, "-m", "sandbox.node.content")
        daemons.stop("standin")
        start_standins(daemons, state)


if __name__ == "__main__":
    try:
        main()
    except SandboxError as error:
        sys.exit(str(error))
