"""The operator process: python -m sandbox.standin KUBECONFIG [FRONT_END_TO_LEAVE_OUT...]"""

import logging
import math
import sys
import threading
import time
from pathlib import Path

from sandbox.standin.api import Api
from sandbox.standin.kube import FrontEnd, Kube
from sandbox.standin.registry import FRONT_ENDS
from sandbox.standin.store import Store

# Changes come in bursts, and one pass does for all of a burst.
_SETTLE_SECONDS = 0.2


def serve(front_end: FrontEnd, kube: Kube, changed: threading.Event) -> None:
    while True:
        changed.clear()
        kube.next_pass = math.inf
        try:
            front_end.reconcile(kube)
        except Exception:
            logging.exception("The pass failed")
            kube.again_in(5)
        changed.wait(min(kube.next_pass, 3600))
        time.sleep(_SETTLE_SECONDS)


def main(kubeconfig: str, *without: str) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(threadName)s %(message)s")
    running = [(front_end, threading.Event()) for front_end in FRONT_ENDS if front_end.name not in without]

    def wake() -> None:
        for _, changed in running:
            changed.set()

    api = Api(Path(kubeconfig))
    store = Store(api, wake)
    threads = [
        threading.Thread(target=serve, name=each.name, args=(each, Kube(api, store, each.name), changed))
        for each, changed in running
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
