"""The secret module's dictionaries as a SecretSpec. Their keys are the user's, so no argument spec can check them."""

import base64
from collections.abc import Callable
from typing import Any, TypeVar

from .._core.findings import Failure, Finding, Id, blocker
from .._kubernetes.secret import Generate, SecretKeyRef, SecretSpec
from .task import Params

_Value = TypeVar("_Value")


def secret_spec(params: Params) -> SecretSpec:
    """The Secret that the options ask for. Raises with every mistake, and quotes no value."""
    findings: list[Finding] = []

    def converted(option: str, convert: Callable[[Any], _Value], expected: str) -> dict[str, _Value]:
        values = {}
        for key, value in params[option].items():
            try:
                values[key] = convert(value)
            except (TypeError, ValueError):
                reason = f"This must be {expected}."
                findings.append(blocker(Id.INVALID_ARGUMENT, f"{option}.{key}", reason, "Correct it."))
        return values

    # YAML has already turned 007 into 7 and 1.10 into 1.1, so a number is refused, not converted back.
    text = "a text, in quotes if it looks like a number or a boolean"
    plain = converted("string_data", lambda value: _text(value).encode(), text)
    encoded = converted("data", _decoded, "base64; plain text belongs in string_data")
    spec = SecretSpec(
        name=params["name"],
        namespace=params["namespace"],
        data={**encoded, **plain},  # As in Kubernetes, string_data wins.
        generate=converted("generate", _generate, "a dictionary with no other keys than length and alphabet"),
        copy=converted("copy", _source, "a dictionary with name, key and, if it differs, namespace"),
        type=params["type"],
        immutable=params["immutable"],
        labels=converted("labels", _text, text),
        annotations=converted("annotations", _text, text),
    )
    if findings:
        raise Failure(*findings)
    return spec


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _decoded(value: Any) -> bytes:
    return base64.b64decode("".join(_text(value).split()), validate=True)


def _generate(value: Any) -> Generate:
    given = Generate(**(value or {}))
    return Generate(int(given.length), _text(given.alphabet))


def _source(value: Any) -> SecretKeyRef:
    return SecretKeyRef(**{name: _text(part) for name, part in dict(value).items()})
