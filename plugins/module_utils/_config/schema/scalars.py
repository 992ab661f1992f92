"""Types of single values. Each takes what people type where it has one meaning, and refuses it otherwise."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from ..._core.findings import Finding, Id
from ..._core.quantity import MI, amount
from ..._core.quoting import HIDDEN as HIDDEN
from ..._core.quoting import is_key, subject
from ..._core.version import Version
from .core import Invalid, Type, kind_of

MAX_TEXT = 256 * 1024
QUOTE_IT = "Put the value in quotes."


def _text(value: Any) -> str:
    if isinstance(value, bool | float):
        raise Invalid(f"YAML read this as {kind_of(value)}, so its spelling is lost.", QUOTE_IT, Id.AMBIGUOUS_VALUE)
    if not isinstance(value, str | int):
        raise Invalid(f"This is {kind_of(value)}, where text is needed.", "Give one value, as text.")
    if len(str(value)) > MAX_TEXT:
        raise Invalid("This is longer than the limit of 256 KiB.", "Keep large content in an image or a volume.")
    return str(value)


@dataclass(frozen=True)
class Text(Type):
    """One line that matches `pattern`; `form` says in words what that is."""

    pattern: str = r"[^\x00-\x1f\x7f]+"
    form: str = "one line of text"
    label: str = "text"
    refusal: str = ""
    """The reason to give for a wrong value, in place of one that quotes it."""
    json_type = ("string", "integer")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        text = _text(value).strip()
        if is_key(text):
            fix = f"Write {self.form}. Where the setting names a file, give the file's path."
            raise Invalid("This is the content of a key or a certificate.", fix)
        if not re.fullmatch(self.pattern, text):
            raise Invalid(self.refusal or f"{subject(text)} is not {self.form}.", f"Write {self.form}.")
        return text


@dataclass(frozen=True)
class Lines(Type):
    """The content of a file, with Unix line ends. It is never quoted back."""

    starts: str = ""
    label: str = "lines of text"

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        text = _text(value).removeprefix("\ufeff").replace("\r\n", "\n")
        if not text.startswith(self.starts):
            reason = f"This does not start with '{self.starts}'."
            raise Invalid(reason, f"Give content that starts with '{self.starts}'.")
        if re.search(r"[\x00-\x08\x0b-\x1f\x7f\x85\u2028\u2029]", text):
            raise Invalid("This holds a control character.", "Remove it, or write it as an escape sequence.")
        return text


@dataclass(frozen=True)
class Credential:
    """A secret value. Printing it shows nothing."""

    value: str = field(repr=False)


class Password(Type):
    label = "secret text"

    def parse(self, value: Any, path: str, findings: list[Finding]) -> Credential:
        if not isinstance(value, str):
            raise Invalid(f"YAML read this as {kind_of(value)}, so its spelling is lost.", QUOTE_IT, Id.AMBIGUOUS_VALUE)
        return Credential(_text(value))

    def dump(self, value: Credential) -> str:
        return HIDDEN


class Flag(Type):
    label = "boolean"
    json_type = ("boolean", "string")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> bool:
        word = str(value).strip().lower()
        if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
            raise Invalid("This is neither true nor false.", "Write true or false.")
        return word in ("true", "yes", "on", "1")


@dataclass(frozen=True)
class Count(Type):
    minimum: int = 0
    maximum: int = 2**31 - 1
    label: str = "integer"
    placeholder: int = 0

    def parse(self, value: Any, path: str, findings: list[Finding]) -> int:
        match = re.fullmatch(r"(-?[0-9]{1,18})(\.0)?", str(value).strip())
        fix = f"Write a whole number from {self.minimum} to {self.maximum}."
        if not match:
            raise Invalid("This is not a whole number.", fix)
        if not self.minimum <= int(match[1]) <= self.maximum:
            raise Invalid(f"{match[1]} is out of range.", fix)
        return int(match[1])

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["integer", "string"], "minimum": self.minimum, "maximum": self.maximum}


class Choice(Type):
    def __init__(self, *choices: str) -> None:
        self.choices = choices
        self.label = ", ".join(f"`{choice}`" for choice in choices)

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        text = _text(value).strip()
        by_lower_case = {choice.lower(): choice for choice in self.choices}
        if text.lower() in by_lower_case:
            return by_lower_case[text.lower()]
        nearest = "".join(f" The nearest is '{choice}'." for choice in get_close_matches(text, self.choices, n=1))
        raise Invalid(f"{subject(text)} is not a choice here.", f"Write one of: {', '.join(self.choices)}.{nearest}")

    def json_schema(self) -> dict[str, Any]:
        return {"enum": list(self.choices)}


@dataclass(frozen=True)
class Quantity(Type):
    """A Kubernetes quantity, kept as it was written."""

    example: str
    minimum: float
    label: str = "quantity"
    placeholder: str = "1Gi"
    json_type = ("string", "number")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        text = f"{value:g}" if isinstance(value, float) else _text(value).strip()
        fix = f"Write it as Kubernetes does, such as {self.example}."
        try:
            if amount(text) < self.minimum:
                raise Invalid(f"{subject(text)} is too small to be meant; check its unit.", fix)
        except ValueError:
            raise Invalid(f"{subject(text)} is not a Kubernetes quantity.", fix) from None
        return text


class Release(Type):
    label = "version"
    placeholder = Version(9999, 0, 0)

    def parse(self, value: Any, path: str, findings: list[Finding]) -> Version:
        match = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})", str(value).strip())
        if not match:
            reason = f"{subject(str(value))} is not one exact release."
            raise Invalid(reason, 'Write all three numbers, such as "1.2.1".')
        return Version(*map(int, match.groups()))

    def dump(self, value: Version) -> str:
        return str(value)


@dataclass(frozen=True)
class Series(Text):
    """A version that YAML may read as a number. Its second part has `decimals` digits, so 24.10 is not lost."""

    decimals: int = 2
    label: str = "version"
    json_type = ("string", "number")

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        exact = isinstance(value, float) and round(value, self.decimals) == value
        return super().parse(f"{value:.{self.decimals}f}" if exact else value, path, findings)


@dataclass(frozen=True)
class Duration(Text):
    """A time in Slurm's notation."""

    pattern: str = r"(?i:UNLIMITED|INFINITE|NONE)|-1|([0-9]+-)?[0-9]+(:[0-9]+){0,2}"
    form: str = "a Slurm time, such as 1-00:00:00, 12:00:00 or UNLIMITED"
    label: str = "Slurm time"

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        if isinstance(value, int) and value >= 60:
            reason = f"This is the number {value}: minutes, or what YAML makes of an unquoted time such as 12:00:00."
            raise Invalid(reason, QUOTE_IT, Id.AMBIGUOUS_VALUE)
        return super().parse(value, path, findings)


class Network(Type):
    label = "CIDR"

    def parse(self, value: Any, path: str, findings: list[Finding]) -> str:
        import netaddr  # On use: most descriptions have no range, and the import is slow.

        text = _text(value).strip()
        try:
            netaddr.IPAddress(text.partition("/")[0], flags=netaddr.INET_PTON)
            network = netaddr.IPNetwork(text)
        except (netaddr.AddrFormatError, ValueError):
            raise Invalid("This is not an address range.", "Write a CIDR, such as 192.0.2.0/24.") from None
        if network.ip != network.network:
            fix = f"Write {network.cidr} for the whole range, or {network.ip} for one address."
            raise Invalid(f"{text} has bits set beyond its prefix.", fix, Id.AMBIGUOUS_VALUE)
        return str(network)


TEXT = Text()
FLAG = Flag()
PASSWORD = Password()
RELEASE = Release()
CPU = Quantity("8 or 2500m", 0.001)
SIZE = Quantity("512Mi, 4Gi or 2Ti", MI)
LABEL = Text(
    r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?",
    "a name of up to 63 lower-case letters, digits and inner hyphens",
    "name",
)
OBJECT_NAME = Text(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", "the name of a Kubernetes object", "name")
FILE_NAME = Text(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,199}", "a file name of letters, digits, '.', '_' and '-'", "name")
MOUNT_PATH = Text(r"(/(?!\.\.?(/|$))[^/:\x00-\x1f]+)+/?", "an absolute path below /", "path")
WORD = Text(r"[A-Za-z0-9_][A-Za-z0-9_.-]*", "one word of letters, digits, '.', '_' and '-'", "word")
URL = Text(r"https?://[^\s/@]+(/\S*)?", "an http:// or https:// URL with no login in it", "URL")
IMAGE = Text(
    r"[a-z0-9][a-z0-9._/:-]*(:\w[\w.-]{0,127}|@sha256:[0-9a-f]{64}|:\w[\w.-]{0,127}@sha256:[0-9a-f]{64})",
    "an image with its tag or digest, such as example.org/slurmd:25.11",
    "image",
)
GROUP = Text(
    r"\w([\w .@$-]{0,253}[\w$])?",
    "a group name of letters, digits, inner spaces and . _ - @ $",
    "group name",
)
