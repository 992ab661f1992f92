"""What Slurm's settings cost a cluster with jobs and records. Each test leaves it changed, so order counts."""

import re
import time

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.planning.conf_costs import count_by_sacct
from ansible_collections.slipway.slurm.plugins.module_utils._slurm.conf.purging import KINDS

from tests.support.clusters import SANDBOX_SLINKY, blocker_ids, inventory

DESCRIBED = {
    **SANDBOX_SLINKY,
    "namespace": "costs",
    "nodes": [{"name": "cpu", "count": 1, "cpu": 2, "memory": "1Gi"}],
    "database": {"backend": "mariadb", "password": "only-for-this-test", "resources": {"memory": "512Mi"}},
    "login": {"enabled": False},
    "slurm_conf": {"MaxJobCount": 100000, "MaxArraySize": 20000},
}


class Cluster:
    def __init__(self, sandbox):
        self.sandbox = sandbox

    def play(self, name, *words, **settings):
        return self.sandbox.playbook(f"slipway.slurm.{name}", inventory(costs={**DESCRIBED, **settings}), *words)

    def refused(self, name, id, *words, **settings):
        """The output on one line."""
        mark = self.sandbox.audit.mark()
        play = self.play(name, *words, **settings)
        assert blocker_ids(play) == {id}, play.output
        assert self.sandbox.audit.writes(mark) == []
        return " ".join(play.output.split())

    def slurm(self, *words, check=True):
        return self.sandbox.in_pod("costs", "costs-controller-0", *words, container="slurmctld", check=check)

    def read(self, parse, *words):
        return parse(self.slurm(*words))

    def sql(self, text):
        client = 'MYSQL_PWD=only-for-this-test mariadb --skip-ssl -N -h127.0.0.1 -uslurm slurm_acct_db -e "$1"'
        return self.sandbox.in_pod("costs", "costs-mariadb-0", "sh", "-c", client, "sh", text).strip()

    def jobs(self):
        return self.slurm("squeue", "--array", "--states=all", "--noheader", "--format=%t").split()


@pytest.fixture(scope="module")
def cluster(sandbox):
    made = Cluster(sandbox)
    play = made.play("create")
    assert play.rc == 0, play.output
    yield made
    sandbox.remove_namespace("costs")


def test_a_dropped_max_job_count_is_refused_with_the_count(cluster):
    submit = ("sbatch", "--chdir=/tmp", "--output=/dev/null")
    cluster.slurm(*submit, "--hold", "--array=1-12000", "--wrap=true")
    cluster.slurm(*submit, "--hold", "--wrap=true")
    cluster.slurm(*submit, "--wrap=sleep 3600")
    cluster.sandbox.wait_for("a running job", lambda: "R" in cluster.jobs())
    conf = {"MaxArraySize": 20000, "SwitchType": "switch/nvidia_imex"}
    said = cluster.refused("create", "slurm-key-loses-jobs", slurm_conf=conf)
    assert "from 100,000 to 10,000, as it is not set. slurmctld holds 12,002 jobs, and would drop 2,002" in said
    assert "SwitchType would change. With 12,002 jobs running or free to start" in said

    play = cluster.play("create", slurm_conf={"MaxArraySize": 20000, "MaxJobCount": 20000})
    assert play.rc == 0, play.output
    assert re.search(r"MaxJobCount += 20000", cluster.slurm("scontrol", "show", "config"))
    assert (len(jobs := cluster.jobs()), jobs.count("R")) == (12002, 1)
    DESCRIBED["slurm_conf"]["MaxJobCount"] = 20000


def test_a_new_key_must_suit_the_release_that_an_upgrade_starts_from(cluster):
    newer = {"images": {"slurm_version": "26.11"}, "upgrade": {"backup": False}}
    conf = {**DESCRIBED["slurm_conf"], "SerializerPlugins": "json"}
    allow = [*DESCRIBED["allow"], "no-backup", "one-way"]
    said = cluster.refused("upgrade", "unknown-slurm-key", "--check", slurm_conf=conf, allow=allow, **newer)
    assert "SerializerPlugins is new in Slurm 26.11" in said


def test_a_partition_may_not_name_a_qos_that_slurm_lacks(cluster):
    partitions = [{"name": "all", "conf": {"AllowQos": "normal,gold"}}]
    assert "'gold'" in cluster.refused("create", "partition-qos-missing", "--check", partitions=partitions)


def test_a_purge_destroys_data_and_counts_what_slurmdbd_then_deletes(cluster, tmp_path):
    for _ in range(5):
        cluster.slurm("scancel", cluster.slurm("sbatch", "--parsable", "--hold", "--wrap=true").strip())
    ended = "SELECT COUNT(*) FROM costs_job_table WHERE time_end > 0"
    cluster.sandbox.wait_for("their records", lambda: cluster.sql(ended) == "5")
    earlier = ", ".join(f"time_{each} = time_end - 40 * 86400" for each in ("submit", "eligible", "start", "end"))
    cluster.sql(f"UPDATE costs_job_table SET {earlier} WHERE time_end > 0 LIMIT 3")
    database = {**DESCRIBED["database"], "conf": {"PurgeJobAfter": "720hours"}}
    said = cluster.refused("create", "purges-records", database=database, allow=[*DESCRIBED["allow"], "purges-records"])
    assert "for 720hours, not for ever. It deletes 3 job records" in said
    assert count_by_sacct(cluster, int(time.time()) - 720 * 3600, steps=False) == 3
    assert count_by_sacct(cluster, int(time.time()) - 720 * 3600, steps=True) == 0

    role = tmp_path / "database.yml"
    role.write_text("- {hosts: all, gather_facts: false, roles: [slipway.slurm.database]}")
    every = {**database, "conf": {each.key: "720hours" for each in KINDS}}
    play = cluster.sandbox.playbook(role, inventory(costs={**DESCRIBED, "database": every}))
    assert blocker_ids(play) == {"purges-records"}, play.output
    assert len(set(re.findall(r"It deletes (\d+ [a-z ]+) at", " ".join(play.output.split())))) == len(KINDS)

    accepted = {"database": database, "allow": [*DESCRIBED["allow"], "purges-records:PurgeJobAfter=720hours"]}
    planned = cluster.play("plan", "-e", f"slipway_output_dir={tmp_path}", **accepted).output
    assert re.search(r"Accounting costs/costs \[destroys-data\].*purges 3 job records", planned), planned
    assert cluster.play("create", **accepted).rc == 0
    # slurmdbd purges at the end of a rollup, which this makes due.
    cluster.sql("UPDATE costs_last_ran_table SET hourly_rollup = hourly_rollup - 7200")
    cluster.sandbox.run("kubectl", "delete", "pod", "-n", "costs", "costs-accounting-0")
    cluster.sandbox.wait_for("the purge", lambda: cluster.sql(ended) == "2")


def test_a_queue_that_cannot_be_counted_is_not_risked(cluster):
    """The claims of a destroyed cluster still hold its jobs."""
    play = cluster.play("destroy", "-e", "slipway_confirm=costs", allow=[*DESCRIBED["allow"], "ends-jobs"])
    assert play.rc == 0, play.output
    said = cluster.refused("create", "slurm-key-loses-jobs", slurm_conf={"MaxArraySize": 20000})
    assert "from 20,000 to 10,000, as it is not set, which can lose jobs, and Slurm does not run" in said
