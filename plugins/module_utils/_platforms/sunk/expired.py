"""Keeps users out whose account has passed its end date, whether or not sshd uses PAM.

No LDAP filter can compare with the present time, so a run names them to sshd. Whatever does not list the directory
keeps the names that the release has.
"""

from dataclasses import replace

from ..._config.description.cluster import Description
from ..._core.tree import dig
from ..base.access import DENY_KEYWORD, denying
from ..base.interface import Live
from . import identity, login


def still_denied(description: Description, live: Live) -> Description:
    """The description with the users whom the release denies, unless it has a list of its own from this run."""
    if not identity.access(description).denies_expired or not description.login.enabled:
        return description
    if DENY_KEYWORD in dict(login.sshd_entries(description.login.sshd_config)):
        # An empty list says that nobody is denied, and sshd would not start on it.
        lines = (line for line in (description.login.sshd_config or "").splitlines() if line != DENY_KEYWORD)
        return replace(description, login=replace(description.login, sshd_config="\n".join(lines)))
    release = live.release(description.name, description.namespace)
    running = dig(release.values, "login", "sshdConfig", DENY_KEYWORD) if release else None
    return denying(description, str(running).split()) if running else description
