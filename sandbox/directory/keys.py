"""A private CA, a server certificate from it, and the SSH key that every test user has."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


@dataclass(frozen=True)
class Keys:
    folder: Path

    @property
    def ca(self) -> Path:
        return self.folder / "ca.crt"

    @property
    def certificate(self) -> Path:
        return self.folder / "server.crt"

    @property
    def key(self) -> Path:
        return self.folder / "server.key"

    @property
    def ssh_key(self) -> Path:
        return self.folder / "id_ed25519"

    @property
    def ssh_public_key(self) -> str:
        return self.ssh_key.with_suffix(".pub").read_text()


def make(folder: Path, names: Iterable[str] = (), days: int = 365) -> Keys:
    """The certificate is for `names`, or with none for 127.0.0.1. It ends `days` from now."""
    folder.mkdir(parents=True, exist_ok=True)
    keys, now = Keys(folder), datetime.now(UTC)
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def certificate(name: str, of: ec.EllipticCurvePrivateKey, days: int, extension: x509.ExtensionType) -> bytes:
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("Sandbox CA", name))
        times = (now - timedelta(days=30), now + timedelta(days=days))
        builder = x509.CertificateBuilder(issuer, subject, of.public_key(), x509.random_serial_number(), *times)
        return builder.add_extension(extension, critical=False).sign(ca_key, SHA256()).public_bytes(Encoding.PEM)

    hosts = x509.SubjectAlternativeName([*map(_host, names)] or [_host("127.0.0.1")])
    keys.ca.write_bytes(certificate("Sandbox CA", ca_key, 3650, x509.BasicConstraints(ca=True, path_length=None)))
    keys.certificate.write_bytes(certificate("Sandbox directory", key, days, hosts))
    _private(keys.key, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    ssh = ed25519.Ed25519PrivateKey.generate()
    _private(keys.ssh_key, ssh.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    keys.ssh_key.with_suffix(".pub").write_bytes(ssh.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH))
    return keys


def _host(name: str) -> x509.GeneralName:
    return x509.IPAddress(ip_address(name)) if name[0].isdigit() else x509.DNSName(name)


def _private(path: Path, content: bytes) -> None:
    path.touch(mode=0o600)
    path.write_bytes(content)
