"""The users and groups of a description's directory, read from this machine."""

from dataclasses import replace

from ..._config.description.identity import Identity, Ldap
from ..._core.users import Directory, DirectoryFault, FaultKind, Resolver
from . import ldap_entries, scim_resources
from .client import ReadOptions


def read_directory(identity: Identity, resolver: Resolver, options: ReadOptions) -> Directory | None:
    """The whole directory as the cluster would see it. Raises `DirectoryUnreachable` if no connection can be made.

    `identity` has its Secrets read. None means that it gives no address to read: it has no directory, an sssd.conf of
    the user's own, or a SCIM server that only the provider knows.
    """
    if identity.ldap:
        return _from_ldap(identity.ldap, identity.ca, resolver, options)
    if identity.scim and identity.scim.url and identity.scim.token:
        from . import scim

        return scim_resources.directory(*scim.read(identity.scim.url, identity.scim.token.value, identity.ca, options))
    return None


def _from_ldap(settings: Ldap, ca: str | None, resolver: Resolver, options: ReadOptions) -> Directory:
    from . import ldap

    listing = ldap.read(settings, ca, ldap_entries.searches(settings), options)
    users, groups = listing.entries
    found = ldap_entries.directory(settings, resolver, users, groups, int(options.clock.now().timestamp()))
    skipped = (DirectoryFault(FaultKind.SERVER_DOWN, uri, why) for uri, why in listing.skipped.items())
    return replace(found, faults=(*found.faults, *skipped))
