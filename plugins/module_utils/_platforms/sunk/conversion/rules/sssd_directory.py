"""Converts one SSSD directory to nsscache's LDAP settings.

The chart's fields are first put in sssd.conf's terms, so that `additionalConfig` overrides them as it did there.
"""

import re

from ....._core.findings import Finding, Id, blocker, warning
from ....._core.tree import leaves
from ..paths import Values, dotted, is_empty

DIRECTORIES = "directoryService.directories"

# In order of precedence, lowest first.
_FIELDS = {
    "ldapUri": "ldap_uri",
    "schema": "ldap_schema",
    "startTLS": "ldap_id_use_start_tls",
    "defaultShell": "default_shell",
    "overrideHomeDir": "override_homedir",
    "userObjectClass": "ldap_user_object_class",
    "groupObjectClass": "ldap_group_object_class",
    "userNameAttr": "ldap_user_name",
    "overrideUserNameAttr": "ldap_user_name",
    "groupNameAttr": "ldap_group_name",
    "overrideUidAttr": "ldap_user_uid_number",
    "overrideGidAttr": "ldap_user_gid_number",
    "user.bindDn": "ldap_default_bind_dn",
    "user.searchBase": "ldap_search_base",
}
# These name the entry or its password, or are read on their own.
_HANDLED = re.compile(r"name|enabled|additionalConfig|ldapsCert|user\.(password|existingSecret(FileName)?)")
_OPTION = re.compile(r"^[ \t]*([a-z][a-z0-9]*(?:_[a-z0-9]+)+|enumerate)[ \t]*=(.*)$", re.MULTILINE)

# What nsscache cannot be told: each option with the values, in lower case, that match what it does anyway.
_FIXED = {
    "ldap_user_uid_number": ("uidnumber",),
    "ldap_user_gid_number": ("gidnumber",),
    "ldap_group_gid_number": ("gidnumber",),
    "ldap_user_ssh_public_key": ("sshpublickey",),
    "ldap_id_mapping": ("false",),
    "access_provider": ("permit",),
    **dict.fromkeys(("ldap_access_filter", "simple_allow_users", "simple_allow_groups"), ()),
    **dict.fromkeys(("simple_deny_users", "simple_deny_groups"), ()),
}
_SCOPES = {"": "sub", "subtree": "sub", "sub": "sub", "onelevel": "one", "one": "one", "base": "base"}
_PLAIN = {
    "ldap_uri": "ldap_uri",
    "ldap_default_bind_dn": "ldap_bind_dn",
    "ldap_tls_reqcert": "ldap_tls_require_cert",
    "default_shell": "ldap_default_shell",
    "override_shell": "ldap_override_shell",
}
_SWITCH_FIRST = "While still on 7.x, change the directory or this setting, or move to nsscache and check the result."


def _only_with(attribute: str, section: dict[str, str]) -> dict[str, str]:
    """The section, filtered to entries with an attribute: one without it would end nsscache's whole update."""
    return section | {"ldap_filter": f"(&{section['ldap_filter']}({attribute}=*))"}


class SssdDirectory:
    def __init__(self, entry: Values) -> None:
        self.findings: list[Finding] = []
        self._entry = entry
        self._options: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        fields = {dotted(path): value for path, value in leaves(entry) if not is_empty(value) and value != ""}
        for field, option in _FIELDS.items():
            if field in fields:
                self._set(option, str(fields.pop(field)), field)
        for option, value in _OPTION.findall(str(entry.get("additionalConfig") or "")):
            self._set(option, value.strip(), f"{option} in additionalConfig")
        self._unread = [field for field, value in fields.items() if value and not _HANDLED.fullmatch(field)]

    def nsscache_sections(self) -> dict[str, dict[str, str]]:
        self._check_essentials()
        default = {"source": "ldap"}
        default |= {new: self._take(old) for old, new in _PLAIN.items() if old in self._options}
        base, scope, condition = self._search("ldap_search_base", ("", "sub", ""))
        default |= {"ldap_base": base, "ldap_scope": scope}
        if self._take("ldap_id_use_start_tls").lower() == "true" and "ldaps://" not in default.get("ldap_uri", ""):
            default["ldap_tls_starttls"] = "1"
        active_directory = self._schema(default)
        shared = (base, scope, condition)
        users = self._map("user", "user" if active_directory else "posixAccount", shared)
        groups = self._map("group", "group" if active_directory else "posixGroup", shared)
        self._names(default, groups, active_directory)
        if needed := "pwdLastSet" if active_directory else default.get("ldap_uidattr"):
            users = _only_with(needed, users)
        keys = _only_with("uid", users) | {"ldap_uidattr": "sAMAccountName"} if active_directory else users
        sections = {"default": default, "passwd": users | self._home(), "group": groups}
        sections |= {"shadow": users, "sshkey": keys}
        self._report_rest()
        # nsscache reads its file with Python's ConfigParser, to which % is special.
        return {
            name: {option: value.replace("%", "%%") for option, value in section.items() if value}
            for name, section in sections.items()
        }

    def _set(self, option: str, value: str, label: str) -> None:
        if option in self._options and self._options[option] != value and "additionalConfig" not in label:
            reason = f"{self._labels[option]} and {label} become one setting, and differ. The result follows {label}."
            self.findings.append(warning(Id.SETTINGS_DISAGREE, DIRECTORIES, reason, "Check ldap_uidattr."))
        self._options[option], self._labels[option] = value, label

    def _take(self, option: str, default: str = "") -> str:
        return self._options.pop(option, default)

    def _refuse(self, option: str, problem: str, fix: str = _SWITCH_FIRST) -> None:
        self.findings.append(blocker(Id.SSSD_UNCONVERTIBLE, DIRECTORIES, f"{self._labels[option]} {problem}", fix))

    def _check_essentials(self) -> None:
        bases = ("ldap_user_search_base", "ldap_group_search_base")
        stated = {
            "ldapUri": "ldap_uri" in self._options,
            "user.searchBase": "ldap_search_base" in self._options or all(base in self._options for base in bases),
        }
        for field in (field for field, present in stated.items() if not present):
            reason = f"The directory has no {field}. SSSD can discover it, and nsscache cannot."
            self.findings.append(blocker(Id.SSSD_INCOMPLETE, DIRECTORIES, reason, f"Set {field}."))
        if self._entry.get("ldapsCert"):
            # Without a bind DN the certificate is the credential, as with Google Secure LDAP.
            report = warning if "ldap_default_bind_dn" in self._options else blocker
            reason = "ldapsCert names a TLS Secret, and the 8.x values have no way to mount one for nsscache."
            fix = "Bind with a DN and a password, to a server whose certificate nsscache's image trusts."
            self.findings.append(report(Id.LDAP_CERTIFICATE, DIRECTORIES, reason, fix))
        for option, harmless in _FIXED.items():
            if option in self._options and self._take(option).lower() not in harmless:
                self._refuse(option, "decides users' IDs, keys or access, and nsscache has no such setting.")

    def _schema(self, default: dict[str, str]) -> bool:
        """Sets the schema's flags, and says whether it is Active Directory's."""
        schema = self._take("ldap_schema", "rfc2307").lower()
        if schema == "ad":
            default["ldap_ad"] = "1"
            reason = (
                "For Active Directory, nsscache takes each UID and GID from the last part of the SID. They will"
                " differ from SSSD's, so users may lose access to their files."
            )
            fix = "Compare the IDs before upgrading. If the directory has uidNumber, use schema rfc2307bis instead."
            self.findings.append(warning(Id.LDAP_AD_IDS, DIRECTORIES, reason, fix))
            reason = "nsscache reads SSH keys only of users with the attribute uid, and fails if none has it."
            fix = "Set uid on the cluster's users, such as to the login name."
            self.findings.append(warning(Id.NSSCACHE_NEEDS_UID, DIRECTORIES, reason, fix))
        elif schema in ("rfc2307", "rfc2307bis", "ipa"):
            default["ldap_rfc2307bis"] = "0" if schema == "rfc2307" else "1"
        else:
            self._refuse("ldap_schema", "is not a schema that SSSD knows.", "Use rfc2307, rfc2307bis or AD.")
        if self._options.get("ldap_group_member", "").lower() == "uniquemember":
            self._take("ldap_group_member")
            default |= {"ldap_rfc2307bis": "0", "ldap_rfc2307bis_alt": "1"}
        return schema == "ad"

    def _search(self, option: str, inherited: tuple[str, str, str]) -> tuple[str, str, str]:
        """The parts of SSSD's `base?scope?filter`."""
        if option not in self._options:
            return inherited
        base, scope, condition, *more = [*self._take(option).split("?"), "", ""]
        if any(more) or scope.lower() not in _SCOPES:
            self._refuse(option, "is not one base?scope?filter, and nsscache searches one base for each map.")
        if condition and not condition.startswith("("):
            condition = f"({condition})"
        return base, _SCOPES.get(scope.lower(), "sub"), condition

    def _map(self, kind: str, usual_class: str, shared: tuple[str, str, str]) -> dict[str, str]:
        base, scope, condition = self._search(f"ldap_{kind}_search_base", shared)
        selection = f"(objectClass={self._take(f'ldap_{kind}_object_class', usual_class)})"
        section = {"ldap_filter": f"(&{selection}{condition})" if condition else selection}
        if base != shared[0]:
            section["ldap_base"] = base
        if scope != shared[1]:
            section["ldap_scope"] = scope
        return section

    def _names(self, default: dict[str, str], groups: dict[str, str], active_directory: bool) -> None:
        usual_user, usual_group = ("sAMAccountName",) * 2 if active_directory else ("uid", "cn")
        user, group = self._take("ldap_user_name", usual_user), self._take("ldap_group_name", usual_group)
        if group.lower() != usual_group.lower():
            self._refuse("ldap_group_name", f"would change the groups' names: nsscache takes them from {usual_group}.")
        if user.lower() == usual_user.lower():
            return
        if active_directory:
            self._refuse("ldap_user_name", f"would change the users' names: nsscache takes them from {usual_user}.")
        default["ldap_uidattr"] = user
        if user != "cn":
            groups["ldap_uidattr"] = "cn"  # Groups are named by this option too.

    def _home(self) -> dict[str, str]:
        home = self._take("override_homedir")
        if re.search("%[^u]", home.replace("%%", "")):
            self._refuse("override_homedir", "uses a placeholder other than %u, the only one that nsscache knows.")
        return {"ldap_override_home_dir": home.replace("%%", "%")}

    def _report_rest(self) -> None:
        self._take("ldap_default_authtok")
        if lost := [*self._unread, *(self._labels[option] for option in self._options)]:
            reason = f"nsscache has nothing like these, so they do not carry over: {', '.join(lost)}."
            self.findings.append(
                warning(Id.SSSD_NOT_CARRIED, DIRECTORIES, reason, "Check that you can do without them.")
            )
