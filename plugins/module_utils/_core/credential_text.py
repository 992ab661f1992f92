"""Credentials that are known by their form or their key, wherever they stand."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

MASK = "********"

# Each has one group, the credential. WORD stands for the characters that it may have.
_FORMS = (
    # A URL's login. A port or an image's tag has a colon too, and a digest an @.
    r"://(?:(?!\",)[^/\s:@\[]){0,256}:(?![0-9]{1,5}[/?#\\\"']|\$\w+/)(WORD{1,512})@(?!sha256:)",
    # A token in the place of the user. A user's name is made of words.
    r"\bhttps?://(?!(?-i:[A-Z]?[a-z]{2,}+[._-]?)+[0-9]{0,4}@)([\w.%-]{16,512})@",
    r"(?<![&\s])[?&](?:amp;)?(?!page_|next_)(?:password|passwd|pwd|u=[^&\s]{1,64}&p|(?:api|access)[_-]?key|sig"
    r"|(?:[\w-]{1,16}[_-])?(?:token|secret|signature))=((?:(?!&)WORD)+)",
    r"(?:host|loc|addr)[ \t]*=[ \t]*[\"']?(?!mailto:)[\w.%+-]{1,256}:(?!//)(WORD{1,512})@(?!sha256:)",
    # The keys of slurm.conf, slurmdbd.conf and acct_gather.conf, then of sssd.conf and jobcomp/kafka's file.
    r"(?:storagepass|jobcomppass|influxdbpass|ipmipassword)[ \t]*=[ \t]*NO_SOCKET(QUOTED|WORD+)",
    r"(?:ldap_default_authtok|(?:sasl|ssl\.key|ssl\.keystore)\.password)[ \t]*=[ \t]*(QUOTED|WORD+)",
    # Slurm's keys in a text of YAML, such as an Application's values. After a dot they are a finding's path.
    r"(?<![.\w])(?:(?:accounting)?storagepass|jobcomppass)[\"']?:[ \t]*+NO_SOCKET(QUOTED|WORD+)",
    r"(?:params|parameters)=(?:\S{0,512},)?(?:password|token|secret)=((?:(?!,)WORD)+)",
    r"PRIVATE KEY-----\s*([^-\s][^-]{15,16384})-----END",
    r"authorization:[ \t]*(?:bearer|basic|token)[ \t]+((?=[\w.~+/-]{0,64}[0-9=])[\w.~+/=-]{16,})",
    r"hooks\.slack\.com/services/\w+/\w+/(\w{20,})",
    # Tokens of Hugging Face, GitHub, GitLab, NVIDIA and Slack.
    r"\b((?-i:(?:hf|gh[opsu])_[A-Za-z0-9]{34,}|(?:github_pat_|glpat-|nvapi-|xox[bp]-)(?=[\w-]{0,64}[A-Z])[\w-]{20,}))",
)
# AccountingStoragePass is also how Slurm is told of a second MUNGE daemon.
_NO_SOCKET = r"(?![\"']?/\S{0,256}munge)"
_MAY_HOLD = re.compile(r"[=@]|KEY-|[Pp]ass|PASS|(?:tion|TION):|slack\.com|hf_|gh[opsu]_|_pat_|glpat-|nvapi-|xox[bp]-")
# What a shell, a template, a format string, sed or a reader puts a value in the place of.
_FILLED_IN = r"\$(?:[A-Za-z_]\w*+|[0-9@*])|\{\w*\}|%s|<[\w-]+>|(?:\$[{(]|`|\{\{|\.\*).*"
_PLACEHOLDER = re.compile(rf"""[\\"']*(?:(?:(?:{_FILLED_IN})[-:./]?)+(?:[\\"');].*)?|["'](?:\+.*|[);,]*))""", re.DOTALL)
_TEMPLATE = re.compile(r"\{\{.{0,256}\}\}")
_SLURM_LINE = re.compile(r"[ \t]*(jobcomp|(accounting)?storagepass|profileinfluxdb|energyipmi)", re.IGNORECASE)
_KEY_OF_A_FORM = re.compile(r"(pass|password|authtok|host|loc|addr|params|parameters)$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    r"(?!checksum/|vault\.hashicorp\.com/).*(password|passwd|token|authtok|api[_-]?key|(access|secret)_key|client_secret)",
    re.IGNORECASE,
)
# Switches, and references to where the credential is kept.
_NO_SECRET = re.compile(r"true|false|yes|no|on|off|0|1|(/|file:|vault:).*", re.IGNORECASE)


class FoundCredential(NamedTuple):
    """A credential and its place. One that only the name of its key suggests is `guessed`."""

    path: str
    value: str
    guessed: bool = False


@cache
def _pattern(escaped: bool) -> re.Pattern[str]:
    word, quoted = (r'(?:\\.|[^\s"<\\])', r'\\"[^"\n]*\\"') if escaped else (r"\S", r'"[^"\n]*"')
    forms = "|".join(_FORMS).replace("WORD", word).replace("QUOTED", quoted).replace("NO_SOCKET", _NO_SOCKET)
    return re.compile(forms, re.IGNORECASE)


def _spans(text: str, escaped: bool = False) -> Iterator[tuple[int, int]]:
    """Where credentials stand, placeholders aside. In Slurm's files a password may start with $."""
    if not _MAY_HOLD.search(text):
        return
    for match in _pattern(escaped).finditer(text):
        start, end = match.span(match.lastindex or 0)
        is_literal = not text.startswith("#!") and _SLURM_LINE.match(text, text.rfind("\n", 0, start) + 1)
        if not _TEMPLATE.match(text, start) and (is_literal or not _PLACEHOLDER.fullmatch(text, start, end)):
            yield start, end


def masked_text(text: str, key: str = "", *, escaped: bool = False) -> str:
    """The text under `key` without its credentials. An `escaped` one is JSON or markup, whose syntax must stay."""
    prefix = f"{key}=" if _KEY_OF_A_FORM.search(key) else ""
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


def found_in(tree: Any, path: str, key: str = "") -> Iterator[FoundCredential]:
    if isinstance(tree, Mapping):
        for name, child in tree.items():
            if tree.get("kind") == "Secret" and name in ("data", "stringData") and isinstance(child, Mapping):
                for entry, value in child.items():
                    yield FoundCredential(f"{path}.{name}.{entry}", str(value), True)
            elif name != "encryptedData":  # A SealedSecret's.
                yield from found_in(child, f"{path}.{name}", _key_of(tree, name))
    elif isinstance(tree, list | tuple):
        for index, child in enumerate(tree):
            yield from found_in(child, f"{path}[{index}]")
    elif _is_text(tree):
        whole = f"{key}={tree}" if _KEY_OF_A_FORM.search(key) else str(tree)
        known = [FoundCredential(path, whole[start:end].strip('"')) for start, end in _spans(whole)]
        yield from known or ([FoundCredential(path, str(tree), True)] if _is_guessed(key, str(tree)) else [])


def _key_of(section: Mapping[Any, Any], name: Any) -> str:
    """The key that names a value. A container's environment has it beside the value."""
    return str(section.get("name") or "") if name == "value" else str(name)


def _is_text(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool) and value != ""


def _is_guessed(key: str, text: str) -> bool:
    """Whether its name suggests a credential. An argument such as --token=VALUE has the name in its text."""
    if text.startswith("--") and not key:
        key, _, text = text.partition("=")
    return bool(text and _SECRET_NAME.fullmatch(key)) and not (
        _NO_SECRET.fullmatch(text) or _PLACEHOLDER.fullmatch(text)
    )
