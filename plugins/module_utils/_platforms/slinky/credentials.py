"""The Secrets that a Slinky release refers to. None is ever part of the release."""

from ..._config.description.cluster import Description
from ..._config.description.common import SecretKey
from ..._config.schema.scalars import Credential
from ..._core.objects import Object
from ..._kubernetes.secret import Generate, SecretSpec
from ..base import mariadb, sssd, volumes
from ..base.owned import SecretSource
from . import names


def _source(
    description: Description, theirs: SecretKey | None, suffix: str, key: str, value: str | Generate
) -> SecretSource:
    return SecretSource(theirs.name, theirs.key or key) if theirs else SecretSource.of(description, suffix, key, value)


def _key(description: Description, which: str, given: Credential | None, theirs: SecretKey | None) -> SecretSource:
    value = given.value if given else Generate(1024)
    return _source(description, theirs, f"auth-{which}", f"{which}.key", value).immutable()


def slurm_key(description: Description) -> SecretSource:
    return _key(description, "slurm", description.keys.slurm, description.keys.slurm_secret)


def jwt_key(description: Description) -> SecretSource:
    return _key(description, "jwt", description.keys.jwt, description.keys.jwt_secret)


def sssd_conf(description: Description) -> SecretSource:
    identity, home = description.identity, volumes.home_root(description, names.HOME)
    text = identity.sssd.value if identity.sssd else sssd.sssd_conf(identity, home)
    return _source(description, identity.sssd_secret, "sssd", "sssd.conf", text)


def ldap_ca(description: Description) -> SecretSource | None:
    identity = description.identity
    if not identity.ca and not identity.ca_secret:
        return None
    return _source(description, identity.ca_secret, "ldap-ca", sssd.CA_FILE, identity.ca or "")


def database_password(description: Description) -> SecretSource:
    database = description.database
    if database.backend == "mariadb":
        return SecretSource(mariadb.secret_name(description), mariadb.PASSWORD_KEY)
    value = database.password.value if database.password else ""
    return _source(description, database.password_secret, "database", "password", value)


def ca_volumes(description: Description) -> tuple[list[Object], list[Object]]:
    """The volume and the mount that every pod with SSSD needs."""
    if not (source := ldap_ca(description)):
        return [], []
    secret = {"secretName": source.name, "items": [{"key": source.key, "path": sssd.CA_FILE}]}
    return [{"name": "ldap-ca", "secret": secret}], [{"name": "ldap-ca", "mountPath": sssd.CA_FOLDER, "readOnly": True}]


def specs(*sources: SecretSource | None) -> list[SecretSpec]:
    return [source.spec for source in sources if source and source.spec]
