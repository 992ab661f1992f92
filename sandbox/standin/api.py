"""Requests to the API server."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import urllib3

Object = dict[str, Any]


class Kind(NamedTuple):
    api_version: str
    name: str

    def path(self, namespace: str = "", name: str = "") -> str:
        lower = self.name.lower()
        plural = lower[:-1] + "ies" if lower.endswith("cy") else lower + ("es" if lower.endswith("s") else "s")
        root = "/apis" if "/" in self.api_version else "/api"
        parts = (root, self.api_version, namespace and f"namespaces/{namespace}", plural, name)
        return "/".join(part for part in parts if part)


CLAIM = Kind("v1", "PersistentVolumeClaim")
CONFIG_MAP = Kind("v1", "ConfigMap")
DEPLOYMENT = Kind("apps/v1", "Deployment")
NODE = Kind("v1", "Node")
POD = Kind("v1", "Pod")
SECRET = Kind("v1", "Secret")
SERVICE = Kind("v1", "Service")
STATEFUL_SET = Kind("apps/v1", "StatefulSet")


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Api:
    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        self._server = cluster["server"]
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}", "User-Agent": "standin"}
        self._pool = urllib3.PoolManager(ca_certs=cluster["certificate-authority"], maxsize=64, retries=False)

    def call(self, method: str, path: str, body: Object | None = None, content: str = "application/json") -> Object:
        data = None if body is None else json.dumps(body)
        headers = {**self._headers, "Content-Type": content}
        response = self._pool.request(method, self._server + path, body=data, headers=headers, timeout=60)
        if response.status >= 400:
            raise ApiError(response.status, response.data.decode())
        answer: Object = response.json()
        return answer

    def stream(self, path: str) -> Iterator[Object]:
        response = self._pool.request("GET", self._server + path, headers=self._headers, preload_content=False)
        try:
            if response.status >= 400:
                raise ApiError(response.status, response.data.decode())
            yield from map(json.loads, response)
        finally:
            response.close()
