"""The slurm.conf keys without which Slurm stores limits, shares and priorities, and ignores them."""

from collections.abc import Mapping

from ..._slurm.state import conf_value
from ..accounts.columns import tres_in, words
from ..accounts.section import Accounts
from .account_rules import associations

ENFORCE = "AccountingStorageEnforce"
TRACKED = "AccountingStorageTRES"
# With `safe`, a job starts only if its whole time fits the budget. Without it, Slurm kills jobs when that runs out.
_ENFORCED = "associations,limits,qos,safe"
_GPU = "gres/gpu"


def value_of(conf: Mapping[str, str], key: str) -> str | None:
    value = conf_value(conf, key)
    return value and value.lower()


def enforces(conf: Mapping[str, str]) -> bool:
    """Whether Slurm refuses users who have no association. Most of the options imply that."""
    return bool(words(value_of(conf, ENFORCE) or "") - {"0", "no", "none", "nojobs", "nosteps"})


def with_accounts(conf: Mapping[str, str], section: Accounts) -> Mapping[str, str]:
    """The user's keys, and those that the section needs and the user has not set."""
    if not section.described:
        return conf
    needed = {**({ENFORCE: _ENFORCED} if section.enforce else {}), **_weights(section), **_preemption(conf, section)}
    limits = [*(each.limits for each in section.qos), *(each.limits for _, each in associations(section))]
    # Every platform tracks GPUs already, and would stop if the key left them out.
    if extra := sorted(name for name in tres_in(limits) if "/" in name and name != _GPU):
        needed[TRACKED] = ",".join([_GPU, *extra])
    return {**{key: value for key, value in needed.items() if value_of(conf, key) is None}, **conf}


def _weights(section: Accounts) -> dict[str, str]:
    """The priority weights that the section needs, as Slurm's are all 0 by default."""
    used = {
        "PriorityWeightFairshare": any(each.fairshare for _, each in associations(section)),
        "PriorityWeightQOS": any(each.priority for each in section.qos),
        "PriorityWeightAssoc": any(each.priority for _, each in associations(section)),
    }
    weights = {key: "10000" for key, wanted in used.items() if wanted}
    return {"PriorityType": "priority/multifactor", "PriorityWeightAge": "1000", **weights} if weights else {}


def _preemption(conf: Mapping[str, str], section: Accounts) -> dict[str, str]:
    """The two preemption keys. slurmctld does not start with one on and the other off."""
    wanted = any(each.preempt or "within" in each.preempt_mode for each in section.qos)
    users_own = value_of(conf, "PreemptType") not in (None, "preempt/qos") or value_of(conf, "PreemptMode") in (
        "",
        "off",
    )
    return {"PreemptType": "preempt/qos", "PreemptMode": "REQUEUE"} if wanted and not users_own else {}
