"""Whether sshd could use a line as a public key."""

import base64
import re

_LINE = re.compile(r"(?:^|\s)((?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+(\S+)")
# How many length-prefixed fields each kind of key has, its name included (RFC 4253, 5656 and 8709).
_FIELDS = {
    "ssh-ed25519": 2,
    "ssh-rsa": 3,
    **{f"ecdsa-sha2-nistp{bits}": 3 for bits in (256, 384, 521)},
    "sk-ssh-ed25519@openssh.com": 3,
    "sk-ecdsa-sha2-nistp256@openssh.com": 4,
}
_RSA_BITS = 1024


def fault(key: str) -> str | None:
    """What is wrong with it, in words that never quote it."""
    if "PRIVATE KEY" in key:
        return "a private key"
    if len(key.strip().splitlines()) > 1:
        return "longer than one line"
    if not (match := _LINE.search(key)):
        return "not in OpenSSH's format"
    if match[1] not in _FIELDS:
        return "a kind that sshd does not take"
    fields = _fields(match[2])
    if len(fields) != _FIELDS[match[1]] or fields[0] != match[1].encode():
        return "damaged or cut short"
    if match[1] == "ssh-rsa" and int.from_bytes(fields[2]).bit_length() < _RSA_BITS:
        return f"an RSA key of under {_RSA_BITS} bits"
    return None


def _fields(text: str) -> list[bytes]:
    try:
        blob = base64.b64decode(text, validate=True)
    except ValueError:
        return []
    fields, at = [], 0
    while at < len(blob):
        end = at + 4 + int.from_bytes(blob[at : at + 4])
        if end > len(blob):
            return []
        fields.append(blob[at + 4 : end])
        at = end
    return fields
