"""The SCIM token that a SunkCluster's logins depend on, and what its login pods cost."""

from collections.abc import Iterator
from dataclasses import replace

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, warning
from ..._core.tree import dig
from ..._core.users import Resolver
from ..._kubernetes.secret import SecretKeyRef, SecretSpec
from ..base import login_cost, owned, volumes
from ..base.access import Access
from ..base.interface import Live, RestartOnChange
from ..coreweave.nodesets import NOT_WORKERS
from .manifest import HOME

_KEY = "nsscache-scim-auth-token"
_CPU, _MEMORY = "4", "8Gi"


def access(effective: Description) -> Access:
    """How the cluster uses its directory. It cannot turn provisioning off, and always has a home volume."""
    groups = tuple(group.name for group in effective.login.groups)
    home = volumes.home_root(effective, HOME["path"])
    provisions = tuple(dict.fromkeys((*groups, *effective.identity.sudo_groups))) or ("slurm-users",)
    return Access(Resolver.NSSCACHE, groups or provisions, home, f"{home}/%u", everywhere=True, provisions=provisions)


def secret_name(description: Description) -> str:
    """The name under which the operator looks for the token's Secret. The resource has no field for it."""
    return f"{description.name}-nsscache-scim-secret"


def secrets(description: Description) -> list[SecretSpec]:
    scim, name = description.identity.scim, secret_name(description)
    if scim and scim.token_secret:
        source = SecretKeyRef(scim.token_secret.name, scim.token_secret.key or _KEY)
        copied = replace(owned.secret(description, name, {}), copy={_KEY: source})
        return [] if source == SecretKeyRef(name, _KEY) else [copied]
    return [owned.secret(description, name, {_KEY: scim.token.value})] if scim and scim.token else []


def restart_on_change(description: Description) -> RestartOnChange:
    return RestartOnChange(owned.secret_ref(description, secret_name(description)), _KEY, NOT_WORKERS)


def review(description: Description, live: Live) -> Iterator[Finding]:
    if description.identity.scim or not description.login.groups:
        return
    ref = owned.secret_ref(description, secret_name(description))
    found = live.peek_one(ref)
    if found is not None and not any(dig(each, "data", _KEY) for each in found):
        reason = "It holds no SCIM token, so the cluster will know no user."
        yield warning(Id.SCIM_TOKEN_MISSING, str(ref), reason, f"Put a token under {_KEY}, or describe one for create.")


def cost(description: Description, effective: Description) -> Finding:
    """What the login pods cost. `effective` has the overrides in it, and only `description` knows the members."""
    login, members = effective.login, {group.name: group.members for group in description.login.groups}
    with_users = [group.name for group in login.groups if group.user_pods is not False]
    counts = (
        (sum(members.get(name) or 0 for name in with_users), login.user_pods.resources),
        (sum(group.group_pods is not False for group in login.groups), login.group_pods.resources),
    )
    loads = [login_cost.LoginLoad(pods, each.cpu or _CPU, each.memory or _MEMORY, pods) for pods, each in counts]
    unknown = ", ".join(name for name in with_users if members.get(name) is None)
    return login_cost.cost(loads, f"Each member of {unknown} adds a pod and a load balancer." if unknown else "")
