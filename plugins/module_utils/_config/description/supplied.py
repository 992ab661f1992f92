"""What an AWX job adds to a description: credentials from its environment, and allow entries for this run alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.tree import dig, merge, nested
from ..schema.containers import is_unset
from .reading import with_defaults


@dataclass(frozen=True)
class SuppliedCredentials:
    """The credentials of one section. `settings` maps its keys to environment variables.

    The section must have one of `needs`, so that a fleet's credential goes only to the servers that ask for a login.
    It must have neither a key of `settings` nor its Secret: what is described prevails.
    """

    section: tuple[str, ...]
    settings: Mapping[str, str]
    needs: tuple[str, ...] = ()

    def values(self, variables: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, str]:
        section = dig(variables, *self.section)
        if not isinstance(section, Mapping):
            return {}
        given = {str(key).removesuffix("_secret") for key, value in section.items() if not is_unset(value)}
        if given & set(self.settings) or (self.needs and given.isdisjoint(self.needs)):
            return {}
        return {key: environment[name] for key, name in self.settings.items() if environment.get(name)}


_S3_ID, _S3_SECRET = "SLIPWAY_S3_ACCESS_KEY_ID", "SLIPWAY_S3_SECRET_ACCESS_KEY"
SUPPLIES = (
    SuppliedCredentials(("identity", "scim"), {"token": "SLIPWAY_SCIM_TOKEN"}),
    SuppliedCredentials(("identity", "ldap"), {"bind_password": "SLIPWAY_LDAP_PASSWORD"}, needs=("bind_dn",)),
    SuppliedCredentials(("charts",), {"password": "SLIPWAY_REGISTRY_PASSWORD"}, needs=("username",)),
    SuppliedCredentials(("backup",), {"key": "SLIPWAY_BACKUP_KEY", "passphrase": "SLIPWAY_BACKUP_PASSPHRASE"}),
    SuppliedCredentials(("backup", "s3"), {"access_key_id": _S3_ID, "secret_access_key": _S3_SECRET}),
    SuppliedCredentials(("backup", "s3"), {"secret_access_key": _S3_SECRET}, needs=("access_key_id",)),
)


def with_credentials(variables: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    described, result = with_defaults(variables), dict(variables)
    for supply in SUPPLIES:
        if supplied := supply.values(described, environment):
            result = merge(result, nested(supply.section, supplied))
    return result


def with_allow_entries(variables: Mapping[str, Any], more: Any) -> dict[str, Any]:
    """The variables with a survey's allow entries added. In `allow` itself they would replace the inventory's."""
    if is_unset(more):
        return dict(variables)
    return {**variables, "allow": [*_items(with_defaults(variables).get("allow")), *_items(more)]}


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
