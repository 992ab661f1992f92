"""Shapes that several sections share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..._core.findings import Finding, Id
from ..._core.objects import Object
from ..._core.tree import pruned
from ..schema.containers import ListOf, Section
from ..schema.core import setting
from ..schema.scalars import CPU, FILE_NAME, OBJECT_NAME, SIZE, TEXT, Choice, Count


@dataclass(frozen=True, kw_only=True)
class SecretKey:
    name: str = setting(OBJECT_NAME, "The Secret, in the cluster's namespace.")
    key: str | None = setting(FILE_NAME, "The key in it.", None)


class SecretName(Section):
    """An existing Secret, as a name or as `{name, key}`. The setting `X_secret` stands in for the setting `X`."""

    def __init__(self, key: str) -> None:
        super().__init__(SecretKey, shorthand="name")
        self.key = key
        self.label = f"Secret name, or `{{name, key}}`; default key `{key}`"

    def parse(self, value: Any, path: str, findings: list[Finding]) -> Any:
        """The Secret's name and key. A wrong name is not quoted back, as it is often the password itself."""
        faults: list[Finding] = []
        parsed = super().parse(value, path, faults)
        reason = "This is not the name of a Secret or of its key."
        findings.extend(replace(each, reason=reason) if each.id == Id.INVALID_VALUE else each for each in faults)
        return parsed


@dataclass(frozen=True, kw_only=True)
class Resources:
    cpu: str | None = setting(CPU, "CPU request.", None)
    memory: str | None = setting(SIZE, "Memory request and limit.", None)

    def as_kubernetes(self) -> Object:
        return pruned({"requests": {"cpu": self.cpu, "memory": self.memory}, "limits": {"memory": self.memory}})


@dataclass(frozen=True, kw_only=True)
class Toleration:
    key: str | None = setting(TEXT, "The taint's key. Leave it out, with `Exists`, to match every taint.", None)
    operator: str | None = setting(Choice("Equal", "Exists"), "As in Kubernetes.", None)
    value: str | None = setting(TEXT, "As in Kubernetes.", None)
    effect: str | None = setting(Choice("NoSchedule", "PreferNoSchedule", "NoExecute"), "As in Kubernetes.", None)
    tolerationSeconds: int | None = setting(Count(), "As in Kubernetes.", None)


def tolerations(items: tuple[Toleration, ...]) -> list[Object]:
    return [pruned(vars(item)) for item in items]


RESOURCES = Section(Resources)
TOLERATIONS = ListOf(Section(Toleration))
