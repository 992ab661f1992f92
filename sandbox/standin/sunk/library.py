"""A cluster's objects, from the templates that the 6.x and 7.x charts use, so that there is one copy of them."""

import json
import subprocess
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import yaml

from sandbox import tools
from sandbox.standin.api import CLAIM, Kind, Object
from sandbox.standin.kube import Kube, SyncError
from sandbox.standin.store import key_of

_CHART = Path(__file__).parents[2] / "charts" / "sunk-library"


def render(cluster: Object, *parts: str) -> list[Object]:
    return _render(cluster["namespace"], json.dumps({"parts": parts, "cluster": cluster}, sort_keys=True))


def converge(kube: Kube, owner: Object, wanted: list[Object], prune: Iterable[Kind]) -> None:
    """Apply the objects, and delete the owner's others of the kinds in `prune`. Claims are only ever created."""
    for item in wanted:
        (kube.create if item["kind"] == CLAIM.name else kube.apply)(item, owner)
    names = {(item["kind"], item["metadata"]["name"]) for item in wanted}
    for kind in prune:
        for item in owned(kube, kind, owner):
            if (kind.name, item["metadata"]["name"]) not in names:
                kube.delete(item)


def owned(kube: Kube, kind: Kind, owner: Object) -> list[Object]:
    return [
        item
        for item in kube.find(kind, key_of(owner)[0])
        if any(each["uid"] == owner["metadata"]["uid"] for each in item["metadata"].get("ownerReferences", []))
    ]


@lru_cache(maxsize=128)
def _render(namespace: str, values: str) -> list[Object]:
    command = (tools.program("helm"), "template", _CHART, "--values", "-")
    done = subprocess.run(command, input=values, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SyncError(done.stderr)
    items = filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader))
    return [{**item, "metadata": {**item["metadata"], "namespace": namespace}} for item in items]
