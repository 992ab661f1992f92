"""The pod that tries an external database as slurmdbd would, without changing it, and the findings from its output."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction

from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, blocker, hazard, warning
from ..._core.objects import Object
from ..._core.quantity import GI, MI, size_text
from ..._core.tree import pruned
from ..._core.version import Version
from ..._kubernetes.secret import SecretKeyRef
from ..._slurm.mysql_login import LOGIN, untrusted
from . import database_tls, mariadb, owned

KEY = "password"
_LIFETIME_SECONDS = 600
# A server checks privileges before it looks for the table, so each statement fails, and the error tells why.
# SHOW GRANTS can hold the password's hash, so only a count of its lines leaves the pod.
_CHECKS = r"""
client=("$client" "${login[@]}" --connect-timeout=15 --batch -N)
"${client[@]}" -e "SHOW GLOBAL VARIABLES WHERE variable_name IN ('version', 'read_only', 'max_allowed_packet',
  'innodb_buffer_pool_size', 'innodb_log_file_size', 'innodb_redo_log_capacity', 'innodb_lock_wait_timeout',
  'innodb_snapshot_isolation')" || exit 0
table="\`$5\`.slipway_no_such_table"
printf '%s;\n' "SELECT 1 FROM $table" "INSERT INTO $table VALUES (1)" "UPDATE $table SET a = 1" "DELETE FROM $table" \
  "CREATE TABLE $table (a INT, a INT)" "ALTER TABLE $table ADD b INT" "DROP TABLE $table" |
  "${client[@]}" --force 2>&1 | grep -oE '[A-Z]+ command denied'
printf 'routine_grants\t'
"${client[@]}" -e 'SHOW GRANTS' | grep -cE 'ALL PRIVILEGES|CREATE ROUTINE'
exit 0
"""
SCRIPT = LOGIN + _CHECKS
# From Slurm's accounting guide: the least that it asks for.
_SETTINGS = {
    "innodb_buffer_pool_size": 4 * GI,
    "innodb_log_file_size": 64 * MI,
    "innodb_redo_log_capacity": 64 * MI,
    "innodb_lock_wait_timeout": 900,
    "max_allowed_packet": 16 * MI,
}
_DENIED = ("1045", "1698")


def arguments(description: Description) -> list[str]:
    database = description.database
    ca = database_tls.CA_PATH if database_tls.has_ca(description) else ""
    return [database.host or "", str(database.port or mariadb.PORT), mariadb.user(description), ca, database.name]


def secret_data(description: Description) -> dict[str, str]:
    """What the pod expects in a Secret of its own name: all that is in no Secret of the user's."""
    database = description.database
    password = {KEY: database.password.value} if database.password and not database.password_secret else {}
    return password | ({database_tls.CA_KEY: database.ca} if database.ca and not database.ca_secret else {})


def pod(description: Description) -> Object | None:
    if description.database.backend != "external":
        return None
    name, theirs = f"{description.name}-database-probe", description.database.password_secret
    password = {"name": theirs.name, "key": theirs.key or KEY} if theirs else {"name": name, "key": KEY}
    ca = None if description.database.ca_secret else SecretKeyRef(name, database_tls.CA_KEY)
    resources = {"cpu": "100m", "memory": "128Mi"}
    container = {
        "name": "probe",
        "image": description.images.database or mariadb.IMAGE,
        "imagePullPolicy": description.images.pull_policy or "IfNotPresent",
        "command": ["bash", "-c", f"exec >/dev/termination-log 2>&1{SCRIPT}", "probe", *arguments(description)],
        "env": [{"name": "MYSQL_PWD", "valueFrom": {"secretKeyRef": password}}],
        "resources": {"requests": resources, "limits": resources},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        **pruned({"volumeMounts": database_tls.mounts(description)}),
    }
    spec = {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": _LIFETIME_SECONDS,
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 999, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [container],
        "volumes": database_tls.volumes(description, ca),
        # Where slurmdbd will run, since a firewall may treat other nodes differently.
        **mariadb.pod_settings(description),
    }
    return owned.manifest(description, "v1", "Pod", name, spec=pruned(spec))


def untested(why: str) -> Finding:
    reason = f"The external database could not be tested: {why.rstrip('.')}."
    fix = "Let the test pod run; slipway_images.database names its image, which needs bash and a MySQL client."
    return hazard(Id.DATABASE_UNTESTED, "slipway_database", reason, fix)


def verdict(description: Description, output: str) -> Iterator[Finding]:
    host, port, user, ca, name = arguments(description)
    server, facts = f"{host}:{port}", dict(line.split("\t", 1) for line in output.splitlines() if "\t" in line)
    if "version" not in facts:
        yield (ca and untrusted(server, output)) or _no_login(server, user, output)
        return
    lacking = re.findall(r"([A-Z]+) command denied", output)
    lacking += ["CREATE ROUTINE"] if facts.get("routine_grants") == "0" else []
    if lacking:
        reason = f"On {server}, '{user}' lacks {', '.join(dict.fromkeys(lacking))} in {name}, and slurmdbd needs them."
        fix = f"Run there: GRANT ALL ON `{name}`.* TO '{user}'@'%';"
        yield hazard(Id.DATABASE_GRANTS, "slipway_database.user", reason, fix)
    if facts.get("read_only", "OFF") != "OFF":
        reason = f"{server} is read-only, as a replica is."
        yield hazard(Id.DATABASE_READ_ONLY, "slipway_database.host", reason, "Name the primary.")
    oldest = Version(10, 2, 2) if "MariaDB" in facts["version"] else Version(5, 7, 9)
    if (Version.find(facts["version"]) or oldest) < oldest:
        reason = f"{server} runs {facts['version']}, whose default row format is too small for Slurm's tables."
        yield hazard(Id.DATABASE_TOO_OLD, "slipway_database.host", reason, f"Upgrade it to {oldest} or later.")
    if facts.get("innodb_snapshot_isolation") == "ON":
        reason = f"{server} has innodb_snapshot_isolation on, with which slurmdbd exits when two of its writes meet."
        fix = "Set innodb_snapshot_isolation=OFF in its configuration, and restart it."
        yield hazard(Id.DATABASE_SNAPSHOT_ISOLATION, "slipway_database.host", reason, fix)
    if wanted := list(_tuning(facts)):
        reason = f"{server} is not set up as Slurm's accounting guide asks, so upgrades and purges may fail."
        yield warning(Id.DATABASE_SETTINGS, "slipway_database.host", reason, f"Set there: {', '.join(wanted)}.")


def _no_login(server: str, user: str, output: str) -> Finding:
    if not (error := re.search(r"^ERROR ([0-9]+)(?: \(\w+\))?: (.*?)\.?$", output, re.MULTILINE)):
        return untested(f"its pod said {output.strip()[:300]!r}")
    if error[1] in _DENIED:
        reason = f"{server} refuses the password of '{user}' ({error[2]}). Nothing was changed."
        fix = "Give the password that the database has. To change it, run ALTER USER there first."
        return blocker(Id.DATABASE_LOGIN_REFUSED, "slipway_database.password", reason, fix)
    reason = f"A pod in the cluster's namespace cannot log in to {server}: {error[2]}."
    fix = "Check the host, the port, the account and any firewall or NetworkPolicy on the way."
    return hazard(Id.DATABASE_UNREACHABLE, "slipway_database.host", reason, fix)


def _tuning(facts: Mapping[str, str]) -> Iterator[str]:
    # Where MySQL has the second, it no longer uses the first.
    unused = "innodb_log_file_size" if "innodb_redo_log_capacity" in facts else ""
    for variable, least in _SETTINGS.items():
        if variable != unused and facts.get(variable, "").isdigit() and int(facts[variable]) < least:
            wanted, has = (size_text(Fraction(each)).removesuffix("i") for each in (least, int(facts[variable])))
            yield f"{variable}={wanted} (it is {has})"
