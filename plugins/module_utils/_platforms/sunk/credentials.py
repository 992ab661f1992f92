"""The Secrets that SUNK's releases refer to. The charts take a Secret's name, and fix the key in it."""

import base64
import json

from ..._config.description.cluster import Description
from ..._config.description.common import SecretKey
from ..._config.schema.scalars import Credential
from ..._kubernetes.secret import SecretSpec
from ..base.owned import SecretSource
from . import names


def source(
    description: Description, suffix: str, key: str, given: Credential | None, theirs: SecretKey | None, usual: str
) -> SecretSource:
    """The user's Secret if it has the chart's `key`, else a copy. `usual` is the setting's default key."""
    if theirs and (theirs.key or usual) == key:
        return SecretSource(theirs.name, key)
    return SecretSource.of(description, suffix, key, given.value if given else "")


def jwt_key(description: Description) -> SecretSource | None:
    """The JWT key that the description gives. With none, SUNK makes its own."""
    keys = description.keys
    if not keys.jwt and not keys.jwt_secret:
        return None
    return source(description, "auth-jwt", "jwt.key", keys.jwt, keys.jwt_secret, "jwt.key").immutable()


def registry_login(description: Description, name: str, namespace: str) -> list[SecretSpec]:
    """A pull Secret from the chart login, where the operator's image comes from the same licensed registry."""
    charts = description.charts
    licensed = names.operator_image(description, description.operator_version).get("repository", "")
    if not charts.username or not licensed.startswith(f"{names.REGISTRY}/"):
        return []
    login = f"{charts.username}:{charts.password.value if charts.password else ''}"
    auth = base64.b64encode(login.encode(errors="surrogateescape")).decode()
    data = {".dockerconfigjson": json.dumps({"auths": {names.REGISTRY: {"auth": auth}}}).encode()}
    labels = {"app.kubernetes.io/managed-by": "slipway"}
    return [SecretSpec(name, namespace, data, type="kubernetes.io/dockerconfigjson", labels=labels)]


def cluster_login(description: Description) -> list[SecretSpec]:
    return registry_login(description, f"{description.name}-registry", description.namespace)


def pull_secrets(description: Description, made: list[SecretSpec]) -> list[dict[str, str]]:
    return [{"name": name} for name in (*description.images.pull_secrets, *(each.name for each in made))]
