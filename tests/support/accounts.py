"""Seeded accounts sections, and a way to run the accounts module in the sandbox without starting Python each time."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

from sandbox.state import CHECKOUT


def random_section(random):
    """A valid section over a few names, so that one section keeps running into what the last one left."""
    qos = random.sample(["q1", "q2", "q3", "q4"], random.randint(1, 4))
    names = random.sample(["a1", "a2", "a3", "a4", "a5"], random.randint(1, 5))
    inherited = {"root": (["normal"], None)}
    accounts = []
    for name in names:
        parent = random.choice(sorted(inherited))
        terms, inherited[name] = _terms(random, qos, *inherited[parent])
        users = [
            {"name": user, "partitions": random.sample(["p1", "p2"], random.choice([0, 0, 1, 2]))}
            | _terms(random, qos, *inherited[name])[0]
            for user in random.sample(["u1", "u2", "u3", "u.4$"], random.randint(0, 3))
        ]
        remarks = _some(random, description=["Löwe #1, 100% $HOME", "x = y; z"], organization=["Org", "other org"])
        accounts.append({"name": name, "parent": parent, "users": users, **terms, **remarks})
    places = sorted({(user["name"], account["name"]) for account in accounts for user in account["users"]})
    everyone = sorted({user for user, _ in places})
    for account in accounts:
        account["coordinators"] = random.sample(everyone, random.randint(0, min(2, len(everyone))))
    options = [
        {"name": user, **_some(random, default_account=[account], admin_level=["operator", "administrator", "none"])}
        for user, account in dict(random.sample(places, len(places) // 2)).items()
    ]
    return {
        "qos": [_qos(random, name, qos[:index]) for index, name in enumerate(qos)],
        "accounts": random.sample(accounts, len(accounts)),
        "users": options,
        "prune": random.random() < 0.7,
    }


def _some(random, **choices):
    return {key: random.choice(values) for key, values in choices.items() if random.random() < 0.4}


_TRES = [{"cpu": 8}, {"mem": "1.5G", "gres/gpu": 2}, "mem=1048577,node=1024", {"billing": 2048, "mem": "2Ti"}, "cpu=0"]
_TIMES = ["90", "1-0", "0:30", "36:00:00", "2-03:04:05", "UNLIMITED"]
_LIMITS = {
    **dict.fromkeys(["GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "MinPrioThreshold"], (0, 7, -1)),
    **dict.fromkeys(["GrpTRES", "GrpTRESMins", "GrpTRESRunMins", "MaxTRES", "MaxTRESMins", "MaxTRESPerNode"], _TRES),
    **dict.fromkeys(["GrpWall", "MaxWall"], _TIMES),
}


def _terms(random, qos, allowed, default):
    terms = _some(random, fairshare=[0, 1, 50, "parent"], priority=[0, 9])
    if random.random() < 0.5:
        counts = dict.fromkeys(["MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"], (0, 3))
        terms["limits"] = _some(random, **_LIMITS, **counts)
    if random.random() < 0.5:
        allowed = terms["qos"] = random.sample([*qos, "normal"], random.randint(1, 2))
    if (default and default not in allowed) or random.random() < 0.4:
        default = terms["default_qos"] = random.choice(allowed)
    return terms, (allowed, default)


def _qos(random, name, earlier):
    counts = {f"Max{limit}P{whom}": (0, 4) for limit in ("Jobs", "JobsAccrue", "SubmitJobs") for whom in "UA"}
    tres = {f"Max{limit}P{whom}": _TRES for limit in ("TRES", "TRESRunMins") for whom in "UA"}
    own = _some(
        random,
        description=["Nightly é", "b"],
        priority=[0, 100],
        flags=[["DenyOnLimit"], ["NoDecay", "OverPartQOS"], ["UsageFactorSafe", "NoReserve", "PartitionTimeLimit"]],
        preempt=[earlier, ["normal"]],
        preempt_mode=[["requeue"], ["cancel", "within"], ["within"]],
        preempt_exempt_time=["0", *_TIMES],
        grace_time=[0, 90, 90000],
        usage_factor=[0, 0.25, 1, 10],
        usage_threshold=[0.5, 0],
        limit_factor=[2, 0.5],
    )
    return {"name": name, **own, "limits": _some(random, **_LIMITS, **counts, **tres, MinTRES=_TRES)}


@contextmanager
def modules_in(sandbox):
    """Yields `run(module, description, **options)`, whose result also has the `seconds` that the module took."""
    command = sandbox.command(sys.executable, "-m", __name__)
    env = {**sandbox.state.environment(), "PYTHONPATH": str(CHECKOUT / ".collections")}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as inside:

        def run(module, description, **options):
            print(json.dumps([module, description, options]), file=inside.stdin, flush=True)
            return json.loads(inside.stdout.readline())

        yield run


def _serve():
    from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute
    from ansible_collections.slipway.slurm.plugins.modules import accounts, cluster

    for line in sys.stdin:
        module, description, options = json.loads(line)
        started = time.perf_counter()
        result = execute(
            {"accounts": accounts, "cluster": cluster}[module].TASK, {"description": description}, **options
        )
        print(json.dumps({**result, "seconds": time.perf_counter() - started}), flush=True)


if __name__ == "__main__":
    _serve()
