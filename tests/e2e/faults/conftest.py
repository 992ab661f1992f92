import pytest

from sandbox.state import ADDRESS
from tests.support.clusters import SANDBOX_SLINKY
from tests.support.faults.site import Site
from tests.support.modules import MARKER
from tests.support.mysql_server import CA, mysql_server
from tests.support.upgrading import backup_to

MYSQL_PORT = 3431


@pytest.fixture(scope="module")
def mysql(sandbox):
    """A server to migrate to: its section of a description, and a function that runs SQL there."""
    with mysql_server(sandbox, MYSQL_PORT) as sql:
        sql(f"CREATE USER slurm IDENTIFIED BY '{MARKER}'; GRANT ALL ON `slurm%`.* TO slurm")
        yield {"backend": "external", "host": ADDRESS, "port": MYSQL_PORT, "password": MARKER, "ca": CA}, sql


@pytest.fixture(scope="module")
def site(sandbox, tmp_path_factory):
    """Described, and not yet created."""
    description = {
        **SANDBOX_SLINKY,
        "name": "hpc",
        "namespace": "hpc",
        "version": "1.1.2",
        "nodes": [{"name": "cpu", "count": 2, "memory": "1Gi"}],
        "database": {"backend": "mariadb", "resources": {"memory": "512Mi"}},
        "upgrade": {"verify": False},
        "backup": backup_to(tmp_path_factory.mktemp("backups")),
    }
    return Site(sandbox, description)
