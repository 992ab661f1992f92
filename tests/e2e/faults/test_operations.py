"""Each operation through the faulty proxy, with restarts in mid-run. The tests run in order, on one cluster.

`Site` asserts what every run must hold. These add that the faults did happen.
"""

from pathlib import Path

from tests.support.faults.weather import KINDS
from tests.support.modules import ids, ok

DUMP = "/exec.*single-transaction"


def write_to(path):
    return rf"^(POST|PUT|PATCH|DELETE) \S*{path}(?!.*dryRun)"


def backups(site):
    return sorted(Path(site.description["backup"]["folder"]).glob("*/*"))


def test_create_meets_every_fault_and_a_restart_of_the_api_server(site):
    met = site.endure("cluster", 1, [(write_to("/hpc/nodesets"), 1, "api-server")], each_once=True)
    assert met.keys() >= {*KINDS, "api-server"}
    assert not ok(site.run("cluster", check=True))["changed"]
    site.make_history()


def test_a_dump_that_is_cut_leaves_no_backup_and_the_playbook_then_makes_one(site):
    result, met = site.attempt("backup", 2, [(DUMP, 1, "cut")], rate=0)
    assert (ids(result), met, backups(site)) == (["exec-interrupted"], {"cut-exec": 1}, [])
    assert site.endure("backup", 2, playbook="backup", each_once=True)
    assert [(each / "manifest.json").exists() for each in backups(site)] == [True]


def test_rotate_with_a_restart_of_the_database(site):
    met = site.rotate(3, [(write_to("-slipway-journal"), 3, "database")])
    assert met.keys() > {"database"}


def test_upgrade_with_restarts_of_the_operator_and_slurmctld(site):
    events = [(write_to("/hpc/accountings"), 1, "operator"), (write_to("/pods/hpc-worker"), 1, "slurmctld")]
    met = site.upgrade(4, events, version="1.2.1")
    assert met.keys() > {"operator", "slurmctld"}
    assert {image.rpartition(":")[2] for image in site.images("slurmd")} == {"26.05-ubuntu26.04"}


def test_restore_with_the_state_cut_on_its_way_in(site):
    met = site.restore(5, [("/exec.*--extract", 1, "cut")])
    assert met.keys() > {"cut-exec"}
    assert "exec-interrupted" in "".join(site.failures)


def test_migrate_with_the_copy_cut(site, mysql):
    external, sql = mysql
    met = site.migrate(6, [("/exec.*no-create-info", 1, "cut")], database=external)
    assert met.keys() > {"cut-exec"}
    assert sql(f"SELECT COUNT(*) FROM slurm_acct_db.hpc_job_table WHERE id_job = {site.past}").stdout.split() == ["1"]
