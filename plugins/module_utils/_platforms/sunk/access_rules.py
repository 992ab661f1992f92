"""What SUNK's charts would get wrong, or cannot do, with the identity and login sections."""

from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._config.description.identity import Ldap
from ..._config.description.rules import conflict, missing, unsupported
from ..._core.findings import Finding, Id, note, warning
from ..base import volumes
from . import identity, login, names

_IDENTITY, _LOGIN = "slipway_identity", "slipway_login"


def check(description: Description) -> Iterator[Finding]:
    yield from _provider(description)
    shared = volumes.everywhere(description, names.HOME)
    for kind in login.kinds(description):
        yield from volumes.clashes([*shared, *login.own_volumes(description, kind)])
    if description.login.enabled:
        yield from _groups(description)
        yield from _services(description)
        yield from _sshd(description)


def _provider(description: Description) -> Iterator[Finding]:
    settings, provider, path = description.identity, identity.provider(description), f"{_IDENTITY}.provider"
    if provider == "sssd" and names.is_8(description):
        yield unsupported(path, "SUNK 8.x has no SSSD.", "Use nsscache.")
    elif provider == "sssd" and settings.scim:
        yield conflict(path, "SSSD cannot read SCIM.", "Use nsscache.")
    elif provider == "nsscache" and description.version < (6, 6) and not settings.scim:
        yield unsupported(path, "nsscache came with SUNK 6.6.", "Use sssd.")
    if scim := settings.scim:
        if not scim.url:
            fix = "Set it, such as to https://api.coreweave.com/scim/ORGANIZATION."
            yield missing(f"{_IDENTITY}.scim.url", "The chart does not know the SCIM server.", fix)
        if not scim.token and not scim.token_secret:
            yield missing(f"{_IDENTITY}.scim.token", "SCIM needs a token.", "Set token or token_secret.")
    if provider != "nsscache":
        return
    for name in (name for name in ("ca", "ca_secret") if getattr(settings, name)):
        fix = "Add the CA to an image for slipway_images.nsscache (8.x), or use the provider sssd (up to 7.x)."
        yield unsupported(f"{_IDENTITY}.{name}", "The chart has no way to give nsscache a CA.", fix)
    if settings.ldap:
        yield from _nsscache_ldap(settings.ldap, f"{_IDENTITY}.ldap")


def _nsscache_ldap(ldap: Ldap, path: str) -> Iterator[Finding]:
    if ldap.start_tls and len({uri.partition(":")[0] for uri in ldap.uri}) > 1:
        reason = "nsscache uses StartTLS on all servers or on none."
        yield conflict(f"{path}.uri", reason, "List only ldaps:// or only ldap:// servers.")
    if ldap.schema == "ad" and ldap.user_name_attribute:
        reason = "For Active Directory, nsscache always takes names from sAMAccountName."
        yield unsupported(f"{path}.user_name_attribute", reason, "Remove the setting.")
    if ldap.schema == "ad":
        reason = "For Active Directory, nsscache takes each UID and GID from the SID, and ignores uidNumber."
        yield warning(Id.LDAP_AD_IDS, f"{path}.schema", reason, "Check that existing files have those IDs.")


def _groups(description: Description) -> Iterator[Finding]:
    groups = description.login.groups
    if names.is_8(description) and not groups:
        reason = "SUNK 8.x makes login pods only for groups, and none is listed."
        yield note(Id.NO_LOGIN_PODS, f"{_LOGIN}.groups", reason, "List a group, or set enabled to false.")
    if groups and not identity.provider(description):
        reason = "There is no directory, so these groups have no members."
        yield warning(Id.LOGIN_WITHOUT_DIRECTORY, f"{_LOGIN}.groups", reason, f"Set scim or ldap in {_IDENTITY}.")
    shared = description.login.replicas or any(group.group_pods is not False for group in groups)
    for index, group in enumerate(groups):
        if group.group_pods is False and shared and not names.is_8(description):
            reason = "Before 8.0 all login groups use the same shared pods, so one cannot be kept out."
            fix = "Turn group_pods off for every group and leave replicas out, or for none."
            yield conflict(f"{_LOGIN}.groups[{index}].group_pods", reason, fix)


def _services(description: Description) -> Iterator[Finding]:
    for layers in login.kinds(description).values():
        chosen = login.service(layers)
        ranged = login.SOURCE_RANGES in chosen.get("annotations", {})
        if chosen["type"] != "LoadBalancer" and (ranged or "loadBalancerClass" in chosen):
            reason = "source_ranges and load_balancer_class have no effect on a Service of another type."
            yield conflict(f"{_LOGIN}.service.type", reason, "Set it to LoadBalancer, or remove them.")
        elif ranged:
            reason = f"The ranges go into the annotation {login.SOURCE_RANGES}, which only a load balancer enforces."
            fix = "Check from an address outside them that yours does."
            yield warning(Id.SOURCE_RANGES_BY_ANNOTATION, f"{_LOGIN}.service.source_ranges", reason, fix)
    for field in () if names.is_8(description) else ("annotations", "labels"):
        for key, value in getattr(description.login.service, field).items():
            if "%s" in value or "%h" in value:
                reason = "Only SUNK 8.x is known to fill in %s and %h."
                yield unsupported(f"{_LOGIN}.service.{field}.{key}", reason, "Write a fixed value.")


def _sshd(description: Description) -> Iterator[Finding]:
    """Blockers for an sshd_config that the chart's map cannot express: it has each key once, and sorts them."""
    path = f"{_LOGIN}.sshd_config"
    seen = {"allowgroups"} if description.login.groups and not names.is_8(description) else set()
    for key, value in login.sshd_entries(description.login.sshd_config):
        if key.lower() == "match" or not value:
            reason = f"SUNK takes sshd's settings as a map of keyword to value, which cannot hold '{key[:40]}'."
            yield unsupported(path, reason, "Write one 'Keyword value' on each line, and no Match block.")
        elif key.lower() in seen:
            fix = "Give it once. Before 8.0, AllowGroups is written from the login groups."
            yield conflict(path, f"{key[:40]} is set twice, and SUNK keeps one value for each keyword.", fix)
        seen.add(key.lower())
