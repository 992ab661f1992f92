"""The keys that a database move stores."""

from ansible_collections.slipway.slurm.plugins.module_utils._features.migrate import payloads

ACCESS = {
    "host": "hpc-mariadb",
    "port": 3306,
    "name": "slurm_acct_db",
    "user": "slurm",
    "password": {"name": "hpc-database", "key": "password", "namespace": ""},
    "door": {"pods": "app=mariadb", "container": "mariadb"},
}


def test_a_database_is_stored_with_the_keys_of_the_first_release():
    access = payloads.decode_access(ACCESS)
    assert (access.exec_target.pods, access.password.key) == ("app=mariadb", "password")
    for saved in (ACCESS, {**ACCESS, "door": None}):
        assert payloads.encode_access(payloads.decode_access(saved)) == saved
