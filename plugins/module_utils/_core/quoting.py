"""Which parts of a wrong input a message may repeat. A value in the wrong place is often a key or a password."""

import re

HIDDEN = "(hidden)"
# PEM, PEM in base64 as a kubeconfig or a Secret has it, and an age identity.
_KEY = re.compile(r"-----BEGIN |LS0tLS1CRUdJTi|AGE-SECRET-KEY-")


def subject(text: str) -> str:
    """How a sentence names a wrong value: only a short number with its unit is quoted."""
    return repr(text) if re.fullmatch(r"v?[0-9]{1,4}([.,][0-9]{1,3}){0,2} ?[A-Za-z]{0,3}", text) else "This"


def shown_key(key: object) -> str:
    """A map's key for a message. Without a space, as in `{password:abc}`, YAML makes the value a part of it."""
    text = str(key)
    name = re.match(r"[\w./-]{0,80}", text)
    start = name[0] if name else ""
    return text if start == text else f"{start}{text[len(start)]}{HIDDEN}" if text[len(start)] in ":= " else HIDDEN


def is_key(text: str) -> bool:
    return bool(_KEY.search(text))


def is_content(text: str) -> bool:
    """Whether a text that should name a file is rather what such a file holds."""
    runs = re.findall(r"[A-Za-z0-9+]{40,}", text)
    encoded = any(run not in (run.lower(), run.upper()) for run in runs)
    return encoded or is_key(text) or "\n" in text.strip() or text.lstrip().startswith("{")


def split_login(address: str) -> tuple[str, str]:
    """A server's address without its login, and that login, whatever characters the password has."""
    scheme, login, server = re.split(r"^(\w+://|)(?:(.*)@)?", address, maxsplit=1, flags=re.DOTALL)[1:]
    return scheme + server, login or ""
