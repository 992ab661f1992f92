"""The one script that reads a cluster's accounts, and the reading of its output."""

import re
from collections.abc import Iterator, Mapping

from ..._config.accounts import columns
from ..._config.accounts.columns import spelt, words
from ..._config.accounts.state import AccountingState, AssociationKey, JobGroup, LiveAccounts
from ..._core.version import Version

_MARK = "\f"
_TABLES = ("partitions", "outdated", "config", "clusters", "tres", "qos", "accounts", "users")
_OUTDATED = "/dev/shm/slipway-outdated"
# The note names this start of slurmctld, so any reload or restart voids it. It outlives a run that is killed.
NOTE_OUTDATED = f"scontrol show config | grep ^BOOT_TIME >{_OUTDATED}"

# WOPLimits leaves out what is inherited, and WithRawQOSLevel keeps the sign of a QoS given with += or -=.
# Free text comes last in a row, since it may hold the separator.
SCRIPT = f"""set -e
part() {{ printf '\\f%s\\n' "$1"; shift; "$@"; }}
table() {{ part "$1" sacctmgr --noheader --parsable2 show "$@"; }}
config=$(scontrol show config)
cluster=$(printf '%s\\n' "$config" | sed -n 's/^ClusterName *= *//p')
part slurm.conf printf '%s\\n' "$config"
part partitions scontrol --all --oneliner show partitions
part jobs squeue --all --noheader '--Format=UserName:|,Account:|,Partition:|,QOS:'
case $config in *accounting_storage/slurmdbd*) ;; *) exit 0 ;; esac
part outdated cat {_OUTDATED} 2>/dev/null || true
table config
table clusters format=Cluster
table tres format=Type,Name
table qos format=Name,{",".join(columns.QOS)},Description
table accounts WithCoord format=Account,Coordinators,Organization,Description
table users cluster="$cluster" format=User,DefaultAccount,AdminLevel
table associations cluster="$cluster" WOPLimits WithRawQOSLevel \\
  format=Account,User,Partition,ParentName,Lineage,{",".join(columns.ASSOCIATION)}
"""


def read_live_accounts(output: str) -> LiveAccounts:
    """The accounts from the script's output. Raises ValueError for output of another form."""
    parts = {name: text for name, _, text in (part.partition("\n") for part in output.split(_MARK)[1:])}
    conf = _keys(parts.get("slurm.conf", ""))
    if not conf.get("ClusterName"):
        raise ValueError("it names no cluster")
    needed = ("jobs", *(_TABLES if "associations" in parts else ()))
    if lacking := [name for name in needed if name not in parts]:
        raise ValueError(f"it lacks the {lacking[0]}")
    cluster = conf["ClusterName"]
    enforced = words(conf.get("AccountingStorageEnforce", "")) - {"none"}
    jobs = frozenset(
        JobGroup(user, account.replace("(null)", ""), tuple(partitions.split(",")), qos.strip().replace("(null)", ""))
        for user, account, partitions, qos in _rows(parts["jobs"].lower(), 4)
    )
    if "associations" not in parts:
        return LiveAccounts(cluster, jobs=jobs)
    named = re.findall(r"\b(?:QoS|AllowQos|DenyQos)=(\S+)", parts["partitions"], re.IGNORECASE)
    states = dict(re.findall(r"^PartitionName=(\S+) .*? State=(\S+)", parts["partitions"], re.MULTILINE))
    keeps_states = "keeppart" in conf.get("ReconfigFlags", "").lower()
    database = _keys(parts["config"])
    rows = {
        AssociationKey(account.lower(), user.lower(), partition.lower()): rest
        for account, user, partition, *rest in _rows(parts["associations"], len(columns.ASSOCIATION) + 5)
    }
    return LiveAccounts(
        cluster,
        _state(parts, rows),
        accounting=True,
        enforced=enforced,
        shared=len(parts["clusters"].split()) > 1,
        keeps_case="preservecase" in database.get("Parameters", "").lower(),
        tres=frozenset("/".join(filter(None, row)).lower() for row in _rows(parts["tres"], 2)),
        partition_qos=words(",".join(named).lower()),
        jobs=jobs,
        paths={key: path.lower() for key, (_, path, *_) in rows.items()},
        moves_subtrees=(Version.find(database.get("SLURMDBD_VERSION", "")) or ()) >= (25, 5, 1),
        awaits_reload=_keys(parts["outdated"]).get("BOOT_TIME", "") == conf.get("BOOT_TIME"),
        volatile_states={} if keeps_states else {name: state.lower() for name, state in states.items()},
    )


def _keys(text: str) -> dict[str, str]:
    return {key: value.strip(" ") for key, value in re.findall(r"^(\w+) *=(.*)$", text, re.MULTILINE)}


def _rows(text: str, width: int, *, free_text: bool = False) -> Iterator[list[str]]:
    for line in filter(None, text.split("\n")):
        row = line.split("|", width - 1)
        if len(row) == width:
            yield row
        elif not free_text:  # There, it is a remark's second line.
            raise ValueError(f"a row has {len(row)} fields, not {width}")


def _state(parts: Mapping[str, str], rows: Mapping[AssociationKey, list[str]]) -> AccountingState:
    qos = list(_rows(parts["qos"], len(columns.QOS) + 2, free_text=True))
    accounts = list(_rows(parts["accounts"], 4, free_text=True))
    users = list(_rows(parts["users"].lower(), 3))
    associations, parents = {}, {}
    for key, (parent, _, *values) in rows.items():
        associations[key] = spelt(columns.ASSOCIATION, zip(columns.ASSOCIATION, values, strict=True))
        if parent and not key.user:
            parents[key.account] = parent.lower()
    if not associations:
        raise ValueError("the cluster has not registered with slurmdbd")
    return AccountingState(
        qos={row[0].lower(): spelt(columns.QOS, zip(columns.QOS, row[1:-1], strict=True)) for row in qos},
        qos_remarks={row[0].lower(): {"Description": row[-1]} for row in qos},
        parents=parents,
        account_remarks={row[0].lower(): {"Organization": row[2], "Description": row[3]} for row in accounts},
        coordinators={row[0].lower(): words(row[1].lower()) for row in accounts},
        associations=associations,
        default_accounts={user: account for user, account, _ in users},
        admin_levels={user: level for user, _, level in users},
    )
