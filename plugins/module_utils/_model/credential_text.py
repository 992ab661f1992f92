"""Credentials that are known by their form or their key, wherever they stand."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

MASK = "********"

# Each has one group, the credential. WORD stands for the characters that it may have.
_FORMS = (
    # A URL's login. A port or an image's tag has a colon too, and a digest an @.
    r"://[^/\s:@]{0,256}:(?![0-9]{1,5}/)(WORD{1,512})@(?!sha256:)",
    r"\bhttps?://([\w.%-]{16,512})@",
    r"(?<!&)[?&](?:amp;)?(?:password|passwd|pwd|(?:\w{1,12}[_-])?(?:token|secret)|api_?key|sig|signature)=((?:(?!&)WORD)+)",
    r"(?:host|loc|addr)[ \t]*=[ \t]*[^/\s:@]{1,256}:(?!//)(WORD{1,512})@(?!sha256:)",
    # The keys of slurm.conf, slurmdbd.conf and acct_gather.conf, then of sssd.conf and jobcomp/kafka's file.
    r"(?:storagepass|jobcomppass|influxdbpass|ipmipassword)[ \t]*=[ \t]*(QUOTED|WORD+)",
    r"(?:ldap_default_authtok|(?:sasl|ssl\.key|ssl\.keystore)\.password)[ \t]*=[ \t]*(QUOTED|WORD+)",
    # Slurm's keys in a text of YAML, such as an Application's values. After a dot they are a finding's path.
    r"(?<![.\w])(?:(?:accounting)?storagepass|jobcomppass)[\"']?:[ \t]*(QUOTED|WORD+)",
    r"(?:params|parameters)=(?:\S{0,512},)?(?:password|token|secret)=((?:(?!,)WORD)+)",
    r"PRIVATE KEY-----\s*([^-\s][^-]{15,16384})-----END",
)
_MAY_HOLD = re.compile(r"[=@]|KEY-|[Pp]ass|PASS")
_VARIABLE = re.compile(r"""["']?\$([{(].*|[A-Za-z_]\w*["']?)""", re.DOTALL)
_SLURM_KEY = re.compile(r"jobcomp|influxdb|storagepass", re.IGNORECASE)
_TELLING_KEY = re.compile(r"(pass|password|authtok|host|loc|addr|params|parameters)$", re.IGNORECASE)
_SECRET_NAME = re.compile(r"(password|passwd|token|authtok|api_?key|(access|secret)_key)$", re.IGNORECASE)
_NO_SECRET = re.compile(r"true|false|yes|no|/.*", re.IGNORECASE)


class Found(NamedTuple):
    """A credential that only the name of its key suggests is `guessed`."""

    path: str
    value: str
    guessed: bool = False


@cache
def _pattern(escaped: bool) -> re.Pattern[str]:
    word, quoted = (r'(?:\\.|[^\s"<\\])', r'\\"[^"\n]*\\"') if escaped else (r"\S", r'"[^"\n]*"')
    return re.compile("|".join(_FORMS).replace("WORD", word).replace("QUOTED", quoted), re.IGNORECASE)


def _spans(text: str, escaped: bool = False) -> Iterator[tuple[int, int]]:
    """A variable is no credential. Slurm has no variables, so in its keys a password may start with $."""
    if not _MAY_HOLD.search(text):
        return
    for match in _pattern(escaped).finditer(text):
        start, end = match.span(match.lastindex or 0)
        line = text[text.rfind("\n", 0, start) + 1 : start]
        is_variable = _VARIABLE.fullmatch(text, start, end) and not _SLURM_KEY.match(line)
        if not is_variable and not text.startswith("{{", start):
            yield start, end


def masked_text(text: str, key: str = "", *, escaped: bool = False) -> str:
    """`key` is the one that the text stands under. An `escaped` text is JSON or markup, whose syntax must stay."""
    prefix = f"{key}=" if _TELLING_KEY.search(key) else ""
    whole = prefix + text
    for start, end in reversed(list(_spans(whole, escaped))):
        whole = whole[: max(start, len(prefix))] + MASK + whole[end:] if end > len(prefix) else whole
    return whole[len(prefix) :]


def masked_tree(tree: Any, key: str = "") -> Any:
    """The same structure without its credentials, the guessed ones included."""
    if isinstance(tree, Mapping):
        return {name: masked_tree(child, _key_of(tree, name)) for name, child in tree.items()}
    if isinstance(tree, list | tuple):
        return [masked_tree(child) for child in tree]
    if not _is_text(tree) or str(tree).startswith(MASK):
        return tree
    shown = MASK if _is_guessed(key, str(tree)) else masked_text(str(tree), key)
    return tree if shown == str(tree) else shown


def without_credentials(tree: Any) -> Any:
    """The same structure less each entry that holds a credential of a known form."""
    if isinstance(tree, Mapping):
        kept = (key for key, value in tree.items() if not _is_text(value) or masked_text(str(value), key) == str(value))
        return {key: without_credentials(tree[key]) for key in kept}
    return [without_credentials(each) for each in tree] if isinstance(tree, list) else tree


def found_in(tree: Any, path: str, key: str = "") -> Iterator[Found]:
    if isinstance(tree, Mapping):
        for name, child in tree.items():
            held = tree.get("kind") == "Secret" and name in ("data", "stringData") and isinstance(child, Mapping)
            if held:
                yield from (Found(f"{path}.{name}.{entry}", str(value), True) for entry, value in child.items())
            else:
                yield from found_in(child, f"{path}.{name}", _key_of(tree, name))
    elif isinstance(tree, list | tuple):
        for index, child in enumerate(tree):
            yield from found_in(child, f"{path}[{index}]")
    elif _is_text(tree):
        whole = f"{key}={tree}" if _TELLING_KEY.search(key) else str(tree)
        known = [Found(path, whole[start:end].strip('"')) for start, end in _spans(whole)]
        yield from known or ([Found(path, str(tree), True)] if _is_guessed(key, str(tree)) else [])


def _key_of(section: Mapping[Any, Any], name: Any) -> str:
    """A container's environment has the name beside the value."""
    return str(section.get("name") or "") if name == "value" else str(name)


def _is_text(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool) and value != ""


def _is_guessed(key: str, text: str) -> bool:
    return bool(_SECRET_NAME.search(key)) and not _NO_SECRET.fullmatch(text) and not _VARIABLE.fullmatch(text)
