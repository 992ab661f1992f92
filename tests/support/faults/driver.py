"""One run through the proxy, inside the sandbox. The order is JSON on standard input, the outcome on its output.

An order has `module` or `playbook`, `arguments`, `seed`, `rate`, `each_once`, and `events`. An event is a pattern, a
count and a mishap, which happens at the request that is so many-th to match `METHOD TARGET`.
"""

import faulthandler
import importlib
import json
import os
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute

from sandbox import lifecycle
from sandbox.state import State
from tests.support.clusters import inventory
from tests.support.faults.proxy import Cut, proxy
from tests.support.faults.weather import Weather
from tests.support.sandbox import Sandbox

HANG_SECONDS = 1500
PODS = {
    "operator": "app.kubernetes.io/name in (slurm-operator, slurm-operator-webhook)",
    "slurmctld": "app.kubernetes.io/name=slurmctld",
    "database": "app.kubernetes.io/name=mariadb",
}
RESTARTS = ("api-server", *PODS)
# Past the command's start, and well short of the end of a dump.
CUT = Cut(1500)


class Mishaps:
    """A `fault_for` that adds the order's events to the weather."""

    def __init__(self, sandbox, order, pool):
        self._sandbox, self._pool, self._lock = sandbox, pool, threading.Lock()
        self._weather = Weather(order["seed"], order["rate"], each_once=order["each_once"])
        self._events = [list(event) for event in order["events"]]
        self.restarts = {}

    def __call__(self, method, target):
        with self._lock:
            matching = [event for event in self._events if re.search(event[0], f"{method} {target}")]
            for event in matching:
                event[1] -= 1
            due = [mishap for _, left, mishap in matching if not left]
        for mishap in due:
            _show(f"{mishap} at {method} {target[:100]}")
            if mishap == "cut":
                return CUT
            self.restarts[mishap] = self._pool.submit(self._restart, mishap)
            if mishap in PODS:
                self.restarts[mishap].result()
        return self._weather(method, target)

    def _restart(self, what):
        """Whether there was anything to restart."""
        if what not in PODS:
            lifecycle.restart_api_server(self._sandbox.state)
            return True
        words = ("kubectl", "delete", "pods", "--all-namespaces", "--wait=false", "--output=name", "-l", PODS[what])
        return bool(self._sandbox.run(*words).stdout)


def _show(text):
    sys.stderr.write(f"{time.strftime('%H:%M:%S')} {text}\n")


def _module(order, said):
    def show(text):
        said.append(text)
        _show(text)

    task = importlib.import_module(f"ansible_collections.slipway.slurm.plugins.modules.{order['module']}").TASK
    return execute(task, order["arguments"], diff=True, show=show)


def _playbook(sandbox, order, said):
    description = order["arguments"]["description"]
    hosts, env = inventory(**{description["name"]: description}), {"KUBECONFIG": os.environ["KUBECONFIG"]}
    play = sandbox.playbook(f"slipway.slurm.{order['playbook']}", hosts, "-vvv", "--diff", env=env)
    said.append(play.output)
    found = [{"id": id, "severity": "blocker"} for id in re.findall(r"\[([a-z]+(?:-[a-z]+)+)\] ", play.output)]
    return {"failed": bool(play.rc), "findings": found, "msg": play.output[-3000:]}


def _obey(order):
    sandbox, said = Sandbox(State.named()), []
    with ThreadPoolExecutor() as pool:
        mishaps = Mishaps(sandbox, order, pool)
        with proxy(sandbox.state.api, mishaps) as server:
            os.environ["KUBECONFIG"] = str(server.kubeconfig)
            result = _playbook(sandbox, order, said) if order["playbook"] else _module(order, said)
    restarted = {what: 1 for what, done in mishaps.restarts.items() if done.result()}
    return {"result": result, "said": said, "injected": {**server.injected, **restarted}, "tokens": server.tokens}


if __name__ == "__main__":
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    json.dump(_obey(json.load(sys.stdin)), sys.stdout)
