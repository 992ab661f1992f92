"""The verdict on when certificates expire."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ..._core.findings import Finding, Id, blocker, warning
from ..._core.wording import counted
from .verdict import Verdict, skipped


@dataclass(frozen=True)
class Certificates:
    """PEM certificates. A `chain` expires with its first, and a bundle of trusted CAs with its last."""

    subject: str
    pem: bytes
    chain: bool = False


def verdict(found: Sequence[Certificates], now: datetime, days: int) -> Verdict:
    if not found:
        return skipped("No certificates")
    ends = [(each.subject, _end(each)) for each in found]
    findings = [finding for subject, end in ends for finding in _judge(subject, end, now, days)]
    first = min((end for _, end in ends if end), default=None)
    return Verdict(counted(len(ends), "certificate") + (f", valid until {first:%Y-%m-%d}" if first else ""), findings)


def _end(certificates: Certificates) -> datetime | None:
    from cryptography import x509  # On use: it is slow to import.

    try:
        ends = [each.not_valid_after_utc for each in x509.load_pem_x509_certificates(certificates.pem)]
    except ValueError:
        return None
    return min(ends) if certificates.chain else max(ends)


def _judge(subject: str, end: datetime | None, now: datetime, days: int) -> Iterator[Finding]:
    fix = "Renew it, then restart the pods that read it."
    if end is None:
        yield blocker(Id.CERTIFICATE_UNREADABLE, subject, "It holds no certificate that can be read.", fix)
    elif end < now:
        yield blocker(Id.CERTIFICATE_EXPIRED, subject, f"Its certificate ended on {end:%Y-%m-%d at %H:%M} UTC.", fix)
    elif end - now < timedelta(days=min(days, timedelta.max.days)):
        yield warning(Id.CERTIFICATE_EXPIRING, subject, f"Its certificate ends on {end:%Y-%m-%d at %H:%M} UTC.", fix)
