"""Whole listings from an LDAP directory, through ldap3."""

import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import ldap3
from ldap3.core import results
from ldap3.core.exceptions import LDAPException

from ..._config.description.identity import Ldap
from ..._core.findings import Failure, Id, blocker
from . import client
from .client import DirectoryUnreachable, ReadOptions
from .ldap_entries import LdapEntry, Search

_PAGED_RESULTS = "1.2.840.113556.1.4.319"
_BUSY = (results.RESULT_BUSY, results.RESULT_UNAVAILABLE)
_NARROW = "Set user_base and group_base to the subtrees that hold the cluster's users and groups."


@dataclass(frozen=True)
class Listing:
    """The entries of each search, all from one server. `skipped` says why each server before it was not used."""

    entries: Sequence[Sequence[LdapEntry]]
    skipped: Mapping[str, str]


def read(ldap: Ldap, ca: str | None, searches: Sequence[Search], options: ReadOptions) -> Listing:
    context = client.trust(ca)
    return client.with_retries(lambda: _from_first_server(ldap, context, searches, options), options)


def _from_first_server(
    ldap: Ldap, context: ssl.SSLContext, searches: Sequence[Search], options: ReadOptions
) -> Listing:
    skipped: dict[str, str] = {}
    transient = None
    for uri in ldap.uri:
        try:
            with _bound(ldap, uri, context, options) as connection:
                return Listing([list(_search(ldap, uri, connection, each)) for each in searches], skipped)
        except _NoConnection as error:
            skipped[uri] = str(error)
        except client.TransientError as error:
            skipped[uri], transient = "it gave no usable answer", error
    raise transient or DirectoryUnreachable(", ".join(skipped), "; ".join(dict.fromkeys(skipped.values())))


class _NoConnection(Exception):
    pass


class _Tls(ldap3.Tls):
    """TLS with Python's check of the chain and the name. It keeps the error, which ldap3 would flatten to text."""

    def __init__(self, context: ssl.SSLContext, timeout: int) -> None:
        super().__init__()
        self._context, self._timeout = context, timeout
        self.error: OSError | None = None

    def wrap_socket(self, connection: Any, do_handshake: bool = False) -> None:
        connection.socket.settimeout(self._timeout)
        try:
            connection.socket = self._context.wrap_socket(connection.socket, server_hostname=connection.server.host)
        except OSError as error:
            self.error = error
            raise


@contextmanager
def _bound(ldap: Ldap, uri: str, context: ssl.SSLContext, options: ReadOptions) -> Iterator[ldap3.Connection]:
    tls = _Tls(context, options.timeout)
    connection = _connection(ldap, uri, tls, options)
    opened = False
    try:
        connection.open(read_server_info=False)
        opened = True
        if not connection.server.ssl and ldap.start_tls and not connection.start_tls(read_server_info=False):
            raise client.no_tls(uri, "the server refuses StartTLS")
        if not connection.bind(read_server_info=False):
            raise _refusal(uri, f"the bind of {ldap.bind_dn or 'an anonymous reader'}", connection.result)
        yield connection
    except (LDAPException, OSError) as error:
        if isinstance(tls.error, ssl.SSLError) and not isinstance(tls.error, ssl.SSLEOFError):
            raise client.tls_failure(uri, tls.error) from None
        if not opened and not tls.error:
            raise _NoConnection(connection.last_error or "the name has no address") from None
        if (connection.result or {}).get("type") == "extendedResp" and connection.result["result"]:
            raise client.no_tls(uri, "the server refuses StartTLS") from None
        why = f"the TLS handshake was not completed; does this port speak TLS? ({tls.error})" if tls.error else error
        raise client.unavailable(uri, str(why)) from None
    finally:
        with suppress(LDAPException, OSError):
            connection.unbind()


def _connection(ldap: Ldap, uri: str, tls: _Tls, options: ReadOptions) -> ldap3.Connection:
    try:
        url = urlsplit(uri)
        secure = url.scheme == "ldaps"
        port = url.port or (636 if secure else 389)
        host = f"[{url.hostname}]:{port}" if ":" in (url.hostname or "") else url.hostname or ""
        server = ldap3.Server(host, port, secure, get_info="NO_INFO", tls=tls, connect_timeout=options.connect_timeout)
    except (ValueError, LDAPException):
        fix = "Write ldaps://HOST or ldaps://HOST:PORT."
        raise client.InvalidSetting("slipway_identity.ldap.uri", f"{uri} names no server.", fix) from None
    # As bytes, or ldap3 would normalise the password's letters, which SSSD and nsscache do not.
    password: Any = ldap.bind_password.value.encode(errors="surrogateescape") if ldap.bind_password else None
    if ldap.bind_dn and not password:
        reason = "The password is empty, which a server takes for an anonymous bind."
        raise Failure(blocker(Id.MISSING_SETTING, "slipway_identity.ldap.bind_password", reason, "Set it."))
    return ldap3.Connection(
        server,
        ldap.bind_dn,
        password,
        auto_referrals=False,
        read_only=True,
        check_names=False,
        return_empty_attributes=False,
        receive_timeout=options.timeout,
    )


def _search(ldap: Ldap, uri: str, connection: ldap3.Connection, search: Search) -> Iterator[LdapEntry]:
    attributes = list(search.attributes)
    cookie, count = None, 0
    while True:
        connection.search(
            search.base, search.filter, attributes=attributes, paged_size=client.PAGE_SIZE, paged_cookie=cookie
        )
        if connection.result["result"]:
            raise _search_failure(uri, search, connection.result)
        for found in connection.response or ():
            if found["type"] == "searchResEntry":
                yield LdapEntry(found["dn"], {name.lower(): values for name, values in found["raw_attributes"].items()})
            # Active Directory refers every search to its DNS and configuration partitions, which hold no users.
            elif ldap.schema != "ad":
                raise Failure(client.incomplete(uri, f"some of {search.base} is on another server", _NARROW))
        # An empty page counts too, so that a server that never ends its paging meets the limit.
        count += len(connection.response or ()) or client.PAGE_SIZE
        client.check_size(uri, count)
        paging = connection.result.get("controls", {}).get(_PAGED_RESULTS)
        if not (cookie := paging and paging["value"]["cookie"]):
            return


def _search_failure(uri: str, search: Search, result: Mapping[str, Any]) -> Failure:
    code = result["result"]
    if code in (results.RESULT_NO_SUCH_OBJECT, results.RESULT_INVALID_DN_SYNTAX, results.RESULT_REFERRAL):
        reason = f"The server has no entry {search.base!r} that this reader may see ({result['description']})."
        return Failure(blocker(Id.DIRECTORY_BASE_MISSING, uri, reason, "Correct the base, or the reader's rights."))
    if "LimitExceeded" in result["description"]:
        fix = f"Raise the server's limits for this reader; in OpenLDAP, size.prtotal. {_NARROW}"
        return Failure(client.incomplete(uri, f"the server stopped with {result['description']}", fix))
    return _refusal(uri, f"the search of {search.base}", result)


def _refusal(uri: str, what: str, result: Mapping[str, Any]) -> Failure:
    said = " ".join(f"{result['description']} {result['message'] or ''}".replace("\0", "").split())[:300]
    if result["result"] in _BUSY:
        return client.unavailable(uri, said)
    fix = "Check bind_dn and its password, and that this reader may search."
    return Failure(blocker(Id.DIRECTORY_BIND_REFUSED, uri, f"The server refuses {what}: {said}.", fix))
