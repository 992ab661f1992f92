"""Credentials in settings that go into Helm's values, a custom resource or a ConfigMap, where many can read them."""

import re
from collections.abc import Iterator

from ..._core.credential_text import FoundCredential, found_in
from ..._core.findings import Finding, Id, blocker, hazard
from ..._core.tree import leaves
from .cluster import DESCRIPTION, RUN_SETTINGS, Description
from .reading import credentials

# These stay on the controller or go into Slurm's database. Results have their credentials masked like any other.
_NOT_DEPLOYED = (*RUN_SETTINGS, "accounts", "charts", "adopted")
# A shorter password may well be a word that the values hold for another reason.
_DISTINCTIVE = 12
_CHANGE_IT = "If it was ever applied, change it: Helm's history keeps it."
_FIXES = {
    "jobcomppass": "Use slipway_control_plane.job_comp_password, on Slinky or SUNK 8.",
    "storagepass": "Use slipway_database.password.",
    "jobcomploc": "Slurm shows this URL to every user. Point it at a proxy that adds the login from a Secret.",
    "influxdbpass|ipmipassword": "Slurm hands this file to every node. Use an account with no password, or a proxy.",
}
_USUAL_FIX = "Use the description's own setting for it, or put it in a Secret that the overrides mount or refer to."


def misplaced(description: Description) -> Iterator[FoundCredential]:
    sections = {
        f"slipway_{name}": setting.type.dump(value)
        for name, setting in DESCRIPTION.settings.items()
        if name not in _NOT_DEPLOYED and (value := getattr(description, name)) != setting.default
    }
    sections["slipway_adopted.values.instead"] = description.adopted.values.instead
    for path, section in sections.items():
        # A setting that is meant for a credential has it hidden here, under a key that would be guessed.
        yield from (each for each in found_in(section, path) if not each.guessed or _is_raw(each.path))
    known = [each for each in credentials(description) if len(each) >= _DISTINCTIVE]
    for keys, value in leaves(sections) if known else ():
        if re.search(r"overrides|conf\b|scripts|s6", path := ".".join(keys)):
            yield from (FoundCredential(path, each) for each in known if each in str(value))


def _is_raw(path: str) -> bool:
    return path.startswith(("slipway_overrides.", "slipway_operator.overrides."))


def check(description: Description) -> Iterator[Finding]:
    """Findings for misplaced credentials. One in an adopted cluster can be accepted if only its key is suspect."""
    for path, found in {each.path: each for each in reversed(list(misplaced(description)))}.items():
        reason = f"{'This looks like a credential, which' if found.guessed else 'A credential here'} would be stored"
        reason += " outside a Secret, for all who may read the cluster's values."
        fix = next((fix for key, fix in _FIXES.items() if re.search(key, path, re.IGNORECASE)), _USUAL_FIX)
        if found.guessed and description.adopted.version:
            yield hazard(Id.SECRET_IN_VALUES, path, reason, fix, subject=path, destroys_data=True)
        else:
            yield blocker(Id.SECRET_IN_VALUES, path, reason, f"{fix} {_CHANGE_IT}")
