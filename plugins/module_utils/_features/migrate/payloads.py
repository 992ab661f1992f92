"""How steps store objects in the journal. The keys are a stored format, whatever the classes call their fields."""

from collections.abc import Iterable, Sequence

from ..._core.objects import Object, Ref
from ..._kubernetes.secret import SecretKeyRef
from ..._platforms.base.interface import ExecTarget
from ..._platforms.base.persistent_state import DatabaseAccess


def encode_refs(refs: Iterable[Ref]) -> list[list[str]]:
    return [[ref.api_version, ref.kind, ref.name, ref.namespace] for ref in refs]


def decode_refs(saved: Iterable[Sequence[str]]) -> list[Ref]:
    return [Ref(api_version, kind, name, namespace) for api_version, kind, name, namespace in saved]


def encode_access(access: DatabaseAccess) -> Object:
    password, target = access.password, access.exec_target
    return {
        "host": access.host,
        "port": access.port,
        "name": access.name,
        "user": access.user,
        "password": {"name": password.name, "key": password.key, "namespace": password.namespace},
        "door": target and {"pods": target.pods, "container": target.container},
    }


def decode_access(saved: Object) -> DatabaseAccess:
    password, target = saved["password"], saved["door"]
    return DatabaseAccess(
        saved["host"],
        saved["port"],
        saved["name"],
        saved["user"],
        SecretKeyRef(password["name"], password["key"], password["namespace"]),
        target and ExecTarget(target["pods"], target["container"]),
    )
