"""The plain Kubernetes objects that front ends wrap around the builder's pod templates."""

import base64
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from sandbox.standin.api import CONFIG_MAP, SECRET, SERVICE, Kind, Object


def meta(namespace: str, name: str, labels: Mapping[str, str]) -> Object:
    return {"namespace": namespace, "name": name, "labels": dict(labels)}


def make(kind: Kind, metadata: Object, **fields: Any) -> Object:
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, **fields}


def config_map(metadata: Object, data: Mapping[str, str]) -> Object:
    return make(CONFIG_MAP, metadata, data=dict(data))


def secret(metadata: Object, data: Mapping[str, bytes], **fields: Any) -> Object:
    return make(SECRET, metadata, data={key: base64.b64encode(value).decode() for key, value in data.items()}, **fields)


def workload(kind: Kind, metadata: Object, selector: Mapping[str, str], template: Object, **spec: Any) -> Object:
    """A Deployment or StatefulSet. `spec` adds fields such as replicas."""
    return make(kind, metadata, spec={"selector": {"matchLabels": dict(selector)}, "template": template, **spec})


def service(metadata: Object, selector: Mapping[str, str], ports: Mapping[str, int], **spec: Any) -> Object:
    listed = [{"name": name, "port": port, "protocol": "TCP"} for name, port in ports.items()]
    return make(SERVICE, metadata, spec={"selector": dict(selector), "ports": listed, **spec})


def from_config_map(name: str) -> Object:
    """A source of files for a pod: every key of a ConfigMap."""
    return {"configMap": {"name": name}}


def from_secret(name: str, files: Mapping[str, str] | None = None) -> Object:
    """A source of files for a pod: the keys of a Secret that `files` maps to file names, or else all of them."""
    items = {"items": [{"key": key, "path": path} for key, path in files.items()]} if files else {}
    return {"secret": {"name": name, **items}}


def ssh_host_keys() -> dict[str, bytes]:
    keys: dict[str, ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey] = {
        "ed25519": ed25519.Ed25519PrivateKey.generate(),
        "ecdsa": ec.generate_private_key(ec.SECP256R1()),
        "rsa": rsa.generate_private_key(65537, 2048),
    }
    files = {}
    for name, key in keys.items():
        files[f"ssh_host_{name}_key"] = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        files[f"ssh_host_{name}_key.pub"] = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return files


def digest(*values: object) -> str:
    """A short hash, for revisions and for annotations that restart a pod."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:10]
