"""The users and groups of a description's directory, read from this machine."""

from __future__ import annotations

import time
from dataclasses import replace

from ..._config.description.identity import Identity, Ldap
from ..._core.users import Directory, Fault, Flaw, Resolver
from . import ldap_entries, scim_resources
from .client import Limits


def read_directory(identity: Identity, resolver: Resolver, limits: Limits | None = None) -> Directory | None:
    """All of it, as the cluster would see it, or a Failure: `Unreachable` where no connection can be made.

    `identity` has its Secrets read. None means that it gives no address to read: it has no directory, an sssd.conf of
    the user's own, or a SCIM server that only the provider knows.
    """
    limits = limits or Limits()
    if identity.ldap:
        return _from_ldap(identity.ldap, identity.ca, resolver, limits)
    if identity.scim and identity.scim.url and identity.scim.token:
        from . import scim

        return scim_resources.directory(*scim.read(identity.scim.url, identity.scim.token.value, identity.ca, limits))
    return None


def _from_ldap(settings: Ldap, ca: str | None, resolver: Resolver, limits: Limits) -> Directory:
    from . import ldap

    listing = ldap.read(settings, ca, ldap_entries.searches(settings), limits)
    users, groups = listing.entries
    found = ldap_entries.directory(settings, resolver, users, groups, int(time.time()))
    skipped = (Flaw(Fault.SERVER_DOWN, uri, why) for uri, why in listing.skipped.items())
    return replace(found, flaws=(*found.flaws, *skipped))
