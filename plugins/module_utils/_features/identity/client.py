"""What the LDAP and SCIM clients share: trust, limits, retries, and the words for what goes wrong."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from ..._clients.retry import retry
from ..._core.clock import Clock
from ..._core.findings import Failure, Finding, Id, blocker

_Answer = TypeVar("_Answer")

MAX_ENTRIES = 200_000
PAGE_SIZE = 500
_CONNECT_SECONDS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30


@dataclass(frozen=True)
class ReadOptions:
    """How a directory is read. `timeout` is the seconds that one answer may take."""

    timeout: int = 30
    retries: int = 3
    clock: Clock = field(default_factory=Clock)

    @property
    def connect_timeout(self) -> int:
        """Seconds to connect: few, since every run waits this long for a directory behind a firewall."""
        return min(self.timeout, _CONNECT_SECONDS)


class DirectoryUnreachable(Failure):
    """No connection could be made from this machine. The cluster may well have one."""

    def __init__(self, where: str, why: str) -> None:
        fix = "Check the address, and the route from the machine that runs the module."
        super().__init__(blocker(Id.DIRECTORY_UNREACHABLE, where, f"No connection could be made: {why}.", fix))
        self.where, self.why = where, why


class TransientError(Failure):
    """An error that another attempt may not meet. The server may have asked for a `pause`."""

    def __init__(self, finding: Finding, pause: float = 0) -> None:
        super().__init__(finding)
        self.pause = pause


class InvalidSetting(Failure):
    """A setting cannot be read, so the cluster could not use it either."""

    def __init__(self, path: str, reason: str, fix: str) -> None:
        super().__init__(blocker(Id.INVALID_VALUE, path, reason, fix))


def with_retries(attempt: Callable[[], _Answer], options: ReadOptions) -> _Answer:
    """Repeats what may pass. A server that was never reached is not tried again; one that went away meanwhile is."""

    def pause(error: Failure, failures: int) -> float | None:
        may_pass = isinstance(error, TransientError) or (isinstance(error, DirectoryUnreachable) and failures > 1)
        asked = error.pause if isinstance(error, TransientError) else 0
        seconds = min(max(_FIRST_PAUSE * 2 ** (failures - 1), asked), _LONGEST_PAUSE)
        return seconds if may_pass and failures <= options.retries else None

    return retry(attempt, Failure, pause, options.clock)


def trust(ca: str | None) -> ssl.SSLContext:
    """A TLS context that trusts the private CA alone, as the cluster does, or else this machine's public ones."""
    try:
        context = ssl.create_default_context(cadata=ca and ca.encode("ascii", errors="ignore").decode())
    except (ssl.SSLError, ValueError):
        fix = "Give the CA's certificate as PEM, from its BEGIN line to its END line."
        raise InvalidSetting("slipway_identity.ca", "This holds no certificate.", fix) from None
    # Python 3.13 turns this on, and would refuse home-made CAs that SSSD and nsscache accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def tls_failure(where: str, error: ssl.SSLError) -> Failure:
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = f"The server's certificate is not trusted: {error.verify_message.rstrip('.')}."
        fix = "Give its CA as 'ca' or 'ca_secret', use a name that the certificate lists, or renew it."
        return Failure(blocker(Id.DIRECTORY_CERTIFICATE_UNTRUSTED, where, reason, fix))
    return no_tls(where, error.reason or str(error))


def no_tls(where: str, why: str) -> Failure:
    fix = "Check that the URL's scheme fits its port, and that the server has a certificate."
    return Failure(blocker(Id.DIRECTORY_TLS_FAILED, where, f"TLS could not be started: {why}.", fix))


def unavailable(where: str, why: str, pause: float = 0) -> TransientError:
    fix = "Look at the server's health, then run again."
    reason = f"The server gave no usable answer: {why}."
    return TransientError(blocker(Id.DIRECTORY_UNAVAILABLE, where, reason, fix), pause)


def incomplete(where: str, why: str, fix: str) -> Finding:
    return blocker(Id.DIRECTORY_INCOMPLETE, where, f"Only a part of the directory was listed: {why}.", fix)


def check_size(where: str, count: int) -> None:
    if count > MAX_ENTRIES:
        reason = f"The listing is past the limit of {MAX_ENTRIES} entries."
        raise Failure(blocker(Id.DIRECTORY_TOO_LARGE, where, reason, "Narrow it to the cluster's users and groups."))
