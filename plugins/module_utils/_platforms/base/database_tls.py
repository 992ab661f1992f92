"""What slurmdbd needs to check an external database's certificate.

Slurm only hands `SSL_CA` to MariaDB's connector, and never asks it to verify. What the connector then checks depends on
its release: some skip the CA, some the host name, and some go on in clear text with a server that offers no TLS. From
3.3 on it also takes options in place of a host name, and `checked_host` turns all three checks on that way.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, hazard, warning
from ..._core.objects import Object
from ..._core.tree import dig
from ..._kubernetes.secret import SecretKeyRef, SecretSpec
from . import owned

CA_KEY = "ca.crt"
_VOLUME, _FOLDER = "database-ca", "/etc/ssl/database-ca"
CA_PATH = f"{_FOLDER}/{CA_KEY}"
_PARAMETERS, _OUR_CA = "StorageParameters", f"SSL_CA={CA_PATH}"


def has_ca(description: Description) -> bool:
    database = description.database
    return database.backend == "external" and bool(database.ca or database.ca_secret)


def check(description: Description) -> Iterator[Finding]:
    if description.database.backend == "external" and description.database.host and not has_ca(description):
        reason = "The database's certificate is not checked, so its password and records can be read on the way."
        yield hazard(Id.DATABASE_UNVERIFIED, "slipway_database.ca", reason, "Give its CA in ca or ca_secret.")


def partly_checked(fix: str) -> Finding:
    reason = "This slurmdbd gets the CA, but may take a certificate for another name, or a server that offers no TLS."
    return warning(Id.DATABASE_PARTLY_VERIFIED, "slipway_database.ca", reason, fix)


def checked_host(host: str) -> str:
    """A StorageHost with which the connector insists on TLS, on the CA and on the host's name."""
    return f"host={host};ssl_verify_server_cert=1"


def host_of(storage_host: str) -> str:
    """The host's name, whether or not `checked_host` wrote it."""
    return storage_host.removeprefix("host=").partition(";")[0]


def ca_source(description: Description) -> SecretKeyRef:
    theirs = description.database.ca_secret
    if theirs:
        return SecretKeyRef(theirs.name, theirs.key or CA_KEY)
    return SecretKeyRef(f"{description.name}-database-ca", CA_KEY)


def secrets(description: Description) -> list[SecretSpec]:
    database = description.database
    if not has_ca(description) or database.ca_secret:
        return []
    return [owned.secret(description, ca_source(description).name, {CA_KEY: database.ca or ""})]


def volumes(description: Description, source: SecretKeyRef | None = None) -> list[Object]:
    source = source or ca_source(description)
    secret = {"secretName": source.name, "items": [{"key": source.key, "path": CA_KEY}]}
    return [{"name": _VOLUME, "secret": secret}] if has_ca(description) else []


def mounts(description: Description) -> list[Object]:
    """The CA's mount. The connector reads the file for each connection, so a new CA needs no restart."""
    return [{"name": _VOLUME, "mountPath": _FOLDER, "readOnly": True}] if has_ca(description) else []


def names_own_ca(given: Mapping[str, str]) -> bool:
    return any(re.match(r"SSL_CA(PATH)?=", each, re.IGNORECASE) for each in _parameters(given)[1])


def conf(description: Description) -> Mapping[str, str]:
    """The description's keys for slurmdbd.conf, with the CA among its StorageParameters."""
    given = description.database.conf
    if not has_ca(description) or names_own_ca(given):
        return given
    key, parameters = _parameters(given)
    return {**given, key: ",".join([*parameters, _OUR_CA])}


def read_back(running: Mapping[str, str] | None, mounted: Iterable[Object] | None) -> Object:
    """The database settings that give these keys and volumes, where this collection mounted a CA."""
    secret = next((each.get("secret") for each in mounted or () if each.get("name") == _VOLUME), None)
    if not secret or not (items := dig(secret, "items")):
        return {}
    key, parameters = _parameters(running or {})
    rest = {**(running or {}), key: ",".join(each for each in parameters if each != _OUR_CA)}
    return {
        "ca_secret": {"name": secret.get("secretName"), "key": items[0].get("key")},
        "conf": {name: value for name, value in rest.items() if value != ""},
    }


def _parameters(given: Mapping[str, str]) -> tuple[str, list[str]]:
    key = next((each for each in given if each.lower() == _PARAMETERS.lower()), _PARAMETERS)
    return key, [each for each in str(given.get(key, "")).split(",") if each]
