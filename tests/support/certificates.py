"""Throw-away certificates."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certificate(days):
    """A self-signed one, as PEM, that ends in so many days."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    end = datetime.now(UTC) + timedelta(days=days)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, end - timedelta(days=400), end)
    return draft.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
