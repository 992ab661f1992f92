"""Throw-away certificates."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certificate(days):
    """A self-signed one, as PEM, that ends in so many days."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    end = datetime.now(UTC) + timedelta(days=days)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, end - timedelta(days=400), end)
    return draft.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def loopback_pair(address="127.0.0.1"):
    """A self-signed certificate for an address, and its key, as PEM."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=loopback")
    now = datetime.now(UTC)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return draft.sign(key, hashes.SHA256()).public_bytes(pem), private
