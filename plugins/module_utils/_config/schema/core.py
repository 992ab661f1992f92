"""How a setting is declared, and what every type of setting can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import MISSING, dataclass, field
from difflib import get_close_matches
from typing import Any, ClassVar

from ..._core.findings import Finding, Id, blocker


class Invalid(Exception):
    """A value that its type cannot take."""

    def __init__(self, reason: str, fix: str, id: Id = Id.INVALID_VALUE) -> None:
        self.reason, self.fix, self.id = reason, fix, id


class Type(ABC):
    label: str
    """The type's name in the reference."""
    placeholder: Any = ""
    """Takes the place of a required value that is wrong, so that the rest can still be checked."""
    json_type: ClassVar[str | tuple[str, ...]] = "string"

    @abstractmethod
    def parse(self, value: Any, path: str, findings: list[Finding]) -> Any:
        """The typed value. Raises Invalid for the value as a whole, and adds findings for its parts."""

    def json_schema(self) -> dict[str, Any]:
        return {"type": self.json_type if isinstance(self.json_type, str) else list(self.json_type)}

    def dump(self, value: Any) -> Any:
        """Plain data that `parse` reads back."""
        return value

    def read(self, value: Any, path: str, findings: list[Finding], fallback: Any) -> Any:
        try:
            return self.parse(value, path, findings)
        except Invalid as error:
            findings.append(blocker(error.id, path, error.reason, error.fix))
            return fallback


@dataclass(frozen=True)
class Setting:
    type: Type
    doc: str
    default: Any

    @property
    def required(self) -> bool:
        return self.default is MISSING


def setting(type: Type, doc: str, default: Any = MISSING) -> Any:
    """Declare a field of a section. With no default it is required."""
    metadata = {"setting": Setting(type, doc, default)}
    return field(metadata=metadata) if default is MISSING else field(default_factory=lambda: default, metadata=metadata)


def unknown_key(path: str, key: str, known: Iterable[str], prefix: str = "") -> Finding:
    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(key.lower(), by_lower_case, n=1, cutoff=0)
    advice = "".join(f", or write '{prefix}{by_lower_case[name]}', the nearest known key" for name in nearest)
    return blocker(Id.UNKNOWN_KEY, path, f"'{prefix}{key}' is not a known key here.", f"Remove it{advice}.")


def kind_of(value: Any) -> str:
    """What a value is, without the value: it may be a secret in the wrong place."""
    kinds = {bool: "a boolean", int: "a number", float: "a number", str: "text", list: "a list", dict: "a map"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "empty")
