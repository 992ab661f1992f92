"""Shapes that several sections share."""

from dataclasses import dataclass, replace

from ..._core.objects import Object
from ..._core.tree import pruned
from ..schema.containers import ListOf, Section
from ..schema.core import setting
from ..schema.scalars import CPU, FILE_NAME, OBJECT_NAME, SIZE, TEXT, Choice, Count, Lines, Text

# A wrong name is not quoted back, as it is often the password itself.
_NOT_A_NAME = "This is not the name of a Secret or of its key."


@dataclass(frozen=True, kw_only=True)
class SecretKey:
    name: str = setting(replace(OBJECT_NAME, refusal=_NOT_A_NAME), "The Secret, in the cluster's namespace.")
    key: str | None = setting(replace(FILE_NAME, refusal=_NOT_A_NAME), "The key in it.", None)


class SecretName(Section):
    """An existing Secret, as a name or as `{name, key}`. The setting `X_secret` stands in for the setting `X`."""

    def __init__(self, key: str) -> None:
        super().__init__(SecretKey, shorthand="name")
        self.key = key
        self.label = f"Secret name, or `{{name, key}}`; default key `{key}`"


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


def count_or_percentage(noun: str) -> Text:
    return Text(r"[1-9][0-9]{0,4}|([1-9][0-9]?|100)%", f"a number of {noun} above 0, or a percentage")


CERTIFICATE = Lines("-----BEGIN CERTIFICATE-----")
RESOURCES = Section(Resources)
TOLERATIONS = ListOf(Section(Toleration))
