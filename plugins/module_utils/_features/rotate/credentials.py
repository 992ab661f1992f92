"""The credentials that can be rotated, and the Secrets that hold each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._cluster.context import Cluster
from ..._cluster.daemons.stopping import DAEMONS, check_stopping
from ..._cluster.preflight import permissions
from ..._config.description.common import SecretKey
from ..._config.schema.scalars import HIDDEN, Credential
from ..._core.findings import Finding, Id, blocker, note, warning
from ..._core.objects import Ref, secret_bytes
from ..._core.plan import Action, Change, Impact
from ..._core.tree import dig
from ..._kubernetes.secret import SecretKeyRef
from ..._platforms.base.interface import Daemon
from ..._platforms.base.persistent_state import DatabaseAccess, PersistentState

DATABASE, JWT, SCIM, LDAP = CHOICES = ("database_password", "jwt_key", "scim_token", "ldap_password")

BREAKS = {
    DATABASE: "slurmdbd restarts, and slurmctld holds records back meanwhile. Any other client with this login is"
    " locked out.",
    JWT: "Every REST token stops working. slurmctld, slurmdbd and slurmrestd restart; jobs run on.",
    SCIM: "nsscache restarts. Users and groups stay as they are until it has fetched them with the new token.",
    LDAP: "What reads the directory restarts. Where that is SSSD on the login pods, their SSH sessions end.",
}


@dataclass(frozen=True)
class Rotation:
    """One credential to replace, with the `given` value or else a random one of `length` characters.

    `locations` are the Secrets that hold it, first the one in use. `readers` restart, and `trigger` is then touched.
    """

    name: str
    locations: Sequence[SecretKeyRef]
    given: str | None
    length: int
    readers: Sequence[Daemon]
    database: DatabaseAccess | None = None
    trigger: Ref | None = None


def rotations(
    cluster: Cluster, persistent: PersistentState, wanted: Sequence[str], resumed: bool
) -> tuple[list[Rotation], list[Finding]]:
    """The rotations that are due, and the findings about them. A directory's credential is left to `create`."""
    description, found = cluster.description, list(_unsupported(cluster, persistent, wanted))
    chosen: list[Rotation] = []
    if DATABASE in wanted and (access := persistent.database) and not found:
        database = description.database
        locations = _locations(cluster, access.password, database.password_secret)
        given = _given(cluster, access.password, database.password, database.password_secret)
        chosen.append(Rotation(DATABASE, locations, given, 32, [Daemon.ACCOUNTING], access))
    if JWT in wanted and persistent.jwt:
        given = _given(cluster, persistent.jwt, description.keys.jwt, description.keys.jwt_secret)
        readers = [*DAEMONS, Daemon.REST]
        chosen.append(Rotation(JWT, [persistent.jwt], given, 1024, readers, trigger=persistent.token_trigger))
    due = [each for each in chosen if resumed or each.given != _value(cluster, each.locations[0])]
    for each in chosen:
        if each not in due:
            reason = f"The description's {each.name} is the one in use."
            found.append(note(Id.NOTHING_TO_ROTATE, "slipway_rotate", reason, "Give it a new value first."))
    changes = [secret_change(cluster, location) for each in due for location in each.locations]
    if any(dig(cluster.live.get(change.ref), "immutable") for change in changes):
        found += check_stopping(cluster.clients, description)
    if due:
        remote = DATABASE in wanted and persistent.database and not persistent.database.exec_target
        changes += [Change(Action.UPDATE, each.trigger) for each in due if each.trigger]
        found += permissions.check(cluster, changes, permissions.HELPER_PODS if remote else permissions.RESTARTS)
    return due, found


def secret_change(cluster: Cluster, location: SecretKeyRef) -> Change:
    ref = secret_ref(cluster, location)
    return Change(Action.UPDATE, ref, impact=Impact.RESTARTS, detail=f"replaces {location.key}")


def breaks(name: str) -> Finding:
    return warning(Id.ROTATION_BREAKS, f"slipway_rotate.{name}", BREAKS[name], "Tell those who depend on it.")


def _unsupported(cluster: Cluster, persistent: PersistentState, wanted: Sequence[str]) -> Iterator[Finding]:
    identity, backend = cluster.description.identity, cluster.desired.backend
    why_not = {
        DATABASE: backend not in ("mariadb", "external")
        and ("The cluster has no database." if backend == "none" else f"The backend {backend} keeps its own password."),
        JWT: not persistent.jwt and "This platform's operator makes the key, and the tokens that it needs from it.",
        SCIM: not identity.scim and "The description has no SCIM directory.",
        LDAP: not (identity.ldap and identity.ldap.bind_dn) and "The description has no LDAP bind.",
    }
    for name in wanted:
        if reason := why_not[name]:
            yield blocker(Id.CANNOT_ROTATE, f"slipway_rotate.{name}", reason, "Leave it out.")


def _locations(cluster: Cluster, used: SecretKeyRef, named: SecretKey | None) -> list[SecretKeyRef]:
    """`used`, and the Secrets that it is filled from, or the next `create` would put the old password back."""
    specs = (spec for stage in cluster.desired.stages for spec in stage.secrets if spec.name == used.name)
    sources = [spec.copy[used.key] for spec in specs if used.key in spec.copy]
    theirs = [SecretKeyRef(named.name, named.key or "password")] if named else []
    return list(dict.fromkeys([used, *sources, *theirs]))


def _given(cluster: Cluster, used: SecretKeyRef, value: Credential | None, named: SecretKey | None) -> str | None:
    """The description's value, or None for a random one: a Secret that still has the old value gets a new one."""
    return None if not value or (named and value.value in (HIDDEN, _value(cluster, used))) else value.value


def secret_ref(cluster: Cluster, location: SecretKeyRef) -> Ref:
    return Ref("v1", "Secret", location.name, location.namespace or cluster.description.namespace)


def _value(cluster: Cluster, location: SecretKeyRef) -> str:
    return secret_bytes(cluster.live.get(secret_ref(cluster, location)), location.key).decode(errors="surrogateescape")
