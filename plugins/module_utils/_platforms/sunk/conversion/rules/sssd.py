"""Converts identity from SSSD to nsscache: whether SSSD was in use, and the values that take its place."""

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import Values, under
from .nsscache import CONFIG
from .sssd_directory import DIRECTORIES, SssdDirectory


def convert_sssd(editor: ValuesEditor) -> None:
    enabled = [entry for entry in editor.old(DIRECTORIES, ()) if isinstance(entry, dict) and entry.get("enabled")]
    has_nsscache = editor.was_on("nsscache.enabled", default=bool(editor.old(CONFIG)))
    if not editor.was_on("sssdContainer.enabled", default=bool(enabled) and not has_nsscache):
        if enabled:
            reason = "SSSD was off, so these directories had no effect, and they were removed."
            fix = "If the cluster does use them, set sssdContainer.enabled to true and convert again."
            editor.warn(Id.SSSD_UNUSED, DIRECTORIES, reason, fix)
    elif editor.old("nsscache.enabled"):
        reason = "sssdContainer.enabled and nsscache.enabled are both true, so it is not clear where users come from."
        fix = "Turn off the one that the cluster does not use."
        editor.block(Id.SETTINGS_DISAGREE, "sssdContainer.enabled", reason, fix)
    elif len(enabled) > 1:
        reason = f"{len(enabled)} directories are enabled, and nsscache reads only one."
        fix = "Put them behind one LDAP or SCIM endpoint, and enable only that."
        editor.block(Id.SEVERAL_DIRECTORIES, DIRECTORIES, reason, fix)
    elif enabled:
        _replace(editor, enabled[0])
    else:
        reason = "SSSD was on, but the values enable no directory, so there are no LDAP settings to carry over."
        fix = "Include the file that holds directoryService, or configure nsscache.nsscacheConfig."
        editor.warn(Id.SSSD_NO_DIRECTORY, "sssdContainer.enabled", reason, fix)


def _replace(editor: ValuesEditor, entry: Values) -> None:
    directory = SssdDirectory(entry)
    sections = directory.nsscache_sections()
    editor.findings += directory.findings
    # Turning nsscache on would activate settings that never had an effect, sudo rights among them.
    if unused := [key for key in under("nsscache", "nsscacheConfig sudoGroups") if editor.get(key)]:
        reason = f"nsscache was not in use, so what directoryService says replaces {' and '.join(unused)}."
        fix = "Check that the directory and the sudo groups in the result are the right ones."
        editor.warn(Id.NSSCACHE_REPLACED, "nsscache", reason, fix)
    for key in under("nsscache", "nsscacheConfig sudoGroups"):
        editor.remove(key, "It had no effect while SSSD was in use.")
    if editor.has("nsscache.enabled"):
        editor.rewrite("nsscache.enabled", True)
    editor.add("nsscache.enabled", True, "nsscache replaces SSSD.")
    editor.move(DIRECTORIES, CONFIG, value=sections)
    if editor.get("directoryService.sudoGroups"):
        editor.move("directoryService.sudoGroups", "nsscache.sudoGroups")
    if "ldap_bind_dn" in sections["default"]:
        _ask_for_secret(editor)
    _stop_provisioning(editor)
    editor.warn(
        Id.SSSD_REPLACED,
        CONFIG,
        "nsscache copies users, groups and SSH keys from the directory. Unlike SSSD it checks no password there, and"
        " it takes a member's name from the first part of the member's DN.",
        "Check that each user has an sshPublicKey, and compare 'getent passwd' and 'getent group' before and after.",
    )


def _ask_for_secret(editor: ValuesEditor) -> None:
    key = "nsscache.existingSecret"
    if editor.get(key) == "":
        editor.remove(key, "Empty.")
    editor.add(key, f"{editor.options.release}-nsscache-ldap-secret", "Holds the bind password.")
    editor.warn(
        Id.LDAP_SECRET_NEEDED,
        key,
        "nsscache needs the bare bind password in a Secret. SSSD's Secret has another form, and a password in the"
        " values is not carried over.",
        f"Before upgrading, make the Secret {editor.get(key)} in {editor.options.namespace}, with the password under"
        " the key nsscache-ldap-password.",
    )


def _stop_provisioning(editor: ValuesEditor) -> None:
    """Turns user provisioning off whichever defaults are wanted, since it deletes accounting records."""
    key = "nsscache.slurmUserProvisioning.enabled"
    editor.add(key, False, "Provisioning would delete the Slurm users that were made by hand.")
    editor.warn(
        Id.USER_PROVISIONING,
        key,
        "nsscache's provisioning deletes every Slurm user outside nsscache.groups, with their associations."
        f" It is {'on' if editor.get(key) else 'off'} in the result.",
        "Have it on only once nsscache.groups covers every Slurm user.",
    )
