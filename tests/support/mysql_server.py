"""A real MySQL server inside the sandbox, outside its Kubernetes."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from sandbox.state import ADDRESS
from sandbox.tools import program
from tests.support.certificates import loopback_pair

# What Slurm asks of InnoDB, at a size for tests.
_SETTINGS = ("--innodb-lock-wait-timeout=900", "--performance-schema=OFF", "--mysqlx=OFF", "--skip-name-resolve")
_CERTIFICATE, _KEY = loopback_pair(ADDRESS)
CA = _CERTIFICATE.decode()


@contextmanager
def mysql_server(sandbox, port):
    """Listens on the node's address, and gives a function that runs SQL as root."""
    with tempfile.TemporaryDirectory() as folder:
        server = (program("mysqld"), "--no-defaults", "--user=root", f"--datadir={folder}/data", "--skip-log-bin")
        socket = f"--socket={folder}/socket"

        def sql(text, check=True):
            return sandbox.run(program("mysql"), "--no-defaults", "-uroot", "-N", socket, stdin=text, check=check)

        sandbox.run(*server, "--initialize-insecure")
        Path(folder, "tls.pem").write_bytes(_CERTIFICATE + _KEY)
        tls = (f"--ssl-cert={folder}/tls.pem", f"--ssl-key={folder}/tls.pem", "--require-secure-transport")
        command = sandbox.command(*server, socket, f"--bind-address={ADDRESS}", f"--port={port}", *_SETTINGS, *tls)
        with subprocess.Popen(command, env=sandbox.state.environment(), stderr=subprocess.DEVNULL):
            try:
                sandbox.wait_for("MySQL", lambda: not sql("DO 1", check=False).returncode)
                yield sql
            finally:
                sql("SHUTDOWN", check=False)
