"""Our clients, the test pod's script and the real slurmdbd, against real servers with right and wrong certificates."""

import os
import re
import subprocess
from dataclasses import replace

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base import database_probe, database_tls

from sandbox.directory import keys
from sandbox.image import rootfs
from sandbox.process import Daemons
from tests.support import database_servers
from tests.support.clusters import SLINKY, checked, desired

# MariaDB's connector checks less for 127.0.0.1 than for any other address.
NAMED, UNNAMED = "127.0.0.2", "127.0.0.3"
CASES = {
    "right": ("tls", NAMED, "right", ""),
    "wrong-ca": ("tls", NAMED, "wrong", "issuer|verify failed|signature"),
    "wrong-name": ("tls", UNNAMED, "right", "Hostname|verif"),
    "no-tls": ("plain", NAMED, "right", "SSL is required"),
}


@pytest.fixture(scope="module")
def authorities(tmp_path_factory):
    return {name: keys.make(tmp_path_factory.mktemp(name), [NAMED]) for name in ("right", "wrong")}


@pytest.fixture(scope="module")
def servers(tmp_path_factory, authorities):
    """Each server's administrator, with that server's own client programs."""
    daemons, right = Daemons(tmp_path_factory.mktemp("logs")), authorities["right"]
    listen = f"--bind-address=127.0.0.1,{NAMED},{UNNAMED}"
    tls = (listen, f"--ssl-cert={right.certificate}", f"--ssl-key={right.key}")
    try:
        yield {
            "tls": database_servers.mariadb(daemons, tmp_path_factory.mktemp("tls"), *tls),
            "plain": database_servers.mariadb(daemons, tmp_path_factory.mktemp("plain"), listen, "--skip-ssl"),
            "mysql": database_servers.mysql(daemons, tmp_path_factory.mktemp("mysql"), *tls),
        }
    finally:
        daemons.stop_all()


@pytest.fixture(params=[(case, client) for client in ("mariadb", "mysql") for case in CASES], ids="-".join)
def attempt(request, servers, authorities, tmp_path):
    """A database as the product opens it, and what its refusal should say."""
    case, client = request.param
    server, host, authority, refusal = CASES[case]
    own = "mysql" if client == "mysql" else "tls"
    database = replace(servers[own if server == "tls" else server], shell=servers[own].shell, host=host)
    # As long as a cloud's bundle for all its regions, and saved on Windows.
    bundle = authorities[authority].ca.read_bytes().replace(b"\n", b"\r\n") * 300
    return database.trusting(bundle, str(tmp_path / "ca.crt")), refusal


def test_queries_dumps_and_loads_reach_only_a_server_with_the_right_certificate(attempt):
    database, refusal = attempt
    database = replace(database, name="scratch")
    for work in (lambda: database.load(lambda write: None), database.server, lambda: list(database.dump())):
        if refusal:
            with pytest.raises(Failure, match=f"(?s)database-untrusted.*({refusal})"):
                work()
        else:
            work()
    if not refusal:
        assert database.query("SHOW STATUS LIKE 'Ssl_version';")[0][1].startswith("TLS")


def described(database):
    login = {"user": database.user, "password": database.password.decode()}
    ca = "-----BEGIN CERTIFICATE-----"
    return {
        **SLINKY,
        "database": {"backend": "external", "host": database.host, "port": database.port, "ca": ca, **login},
    }


def test_the_test_pod_refuses_the_same_servers(attempt):
    database, refusal = attempt
    description, _ = checked(described(database))
    arguments = [each.replace(database_tls.CA_PATH, database.ca_file) for each in database_probe.arguments(description)]
    script = f"exec 2>&1{database_probe.SCRIPT}"
    variables = {"PATH": database.shell.kube.path, "MYSQL_PWD": database.password.decode()}
    done = subprocess.run(["bash", "-c", script, "probe", *arguments], env=variables, capture_output=True, check=True)
    found = [each.id for each in blockers(database_probe.verdict(description, done.stdout.decode()))]
    # MariaDB has snapshot isolation on by default from 11.6.2.
    sound = ["database-snapshot-isolation"] if b"MariaDB" in done.stdout else []
    assert found == (["database-untrusted"] if refusal else sound)


@pytest.mark.parametrize("suite", rootfs.SUITES)
@pytest.mark.parametrize("case", CASES)
def test_slurmdbd_refuses_the_same_servers_with_slinkys_values(servers, authorities, tmp_path, suite, case):
    server, host, authority, refusal = CASES[case]
    database, tree = replace(servers[server], host=host), rootfs.build(suite)
    values = desired(described(database)).files["values.yaml"]["accounting"]
    storage = values["storageConfig"]
    settings = {
        "AuthType": "auth/slurm",
        "DbdHost": "localhost",
        "PidFile": tmp_path / "pid",
        "PluginDir": database_servers.libraries(tree) / "slurm-wlm",
        "StorageType": "accounting_storage/mysql",
        "StorageHost": storage["host"],
        "StoragePort": storage["port"],
        "StorageUser": storage["username"],
        "StoragePass": database.password.decode(),
        **values["extraConfMap"],
    }
    conf = "".join(f"{key}={value}\n" for key, value in settings.items())
    conf = conf.replace(database_tls.CA_PATH, str(authorities[authority].ca))
    for name, content in {"slurmdbd.conf": conf.encode(), "slurm.key": os.urandom(1024), "slurm.conf": b""}.items():
        (tmp_path / name).touch(0o600)
        (tmp_path / name).write_bytes(content)
    # With -u it logs in, says whether the tables need converting, and ends. After a refusal it tries for ever.
    command = [*database_servers.loader(tree), tree / "usr/sbin/slurmdbd", "-D", "-u"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env={"SLURM_CONF": str(tmp_path / "slurm.conf")}, **output) as slurmdbd:
        said = slurmdbd.stdout.readline()
        slurmdbd.kill()
    assert re.search(f"mysql_real_connect failed: 2026 .*({refusal})" if refusal else "(?i)conversion", said)
