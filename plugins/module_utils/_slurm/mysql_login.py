"""How a script logs in to MariaDB or MySQL with the client of either, and the finding for a refused certificate."""

import re

from .._core.findings import Finding, Id, blocker

# With no CA, both clients take TLS where it is offered and check nothing.
LOGIN = """
login=(--no-defaults --protocol=TCP --host="$1" --port="$2" --user="$3")
if command -v mariadb >/dev/null; then
  client=mariadb checked=--ssl-verify-server-cert unchecked=--skip-ssl-verify-server-cert
else
  client=mysql checked=--ssl-mode=VERIFY_IDENTITY unchecked=--get-server-public-key
fi
if [ -n "$4" ]; then login+=(--ssl-ca="$4" "$checked"); else login+=("$unchecked"); fi
"""
"""Bash that sets `client` and the array `login` from four arguments: host, port, user, and a CA's file or nothing."""

_TLS_ERROR = re.compile(
    r'(?:ERROR 2026 \(\w+\)|Got error: 2026): "?(.*?)(?:"? when trying to connect)?\.?$', re.MULTILINE
)


def untrusted(server: str, output: str) -> Finding | None:
    """The finding, if a client's output says that TLS failed."""
    if not (error := _TLS_ERROR.search(output)):
        return None
    reason = f"{server} shows no valid certificate for that name from the given CA ({error[1]})."
    fix = "Turn TLS on there, give the CA that signed its certificate, and use a host name that the certificate has."
    return blocker(Id.DATABASE_UNTRUSTED, "slipway_database.ca", reason, fix)
