"""Starts both directories inside a sandbox, and changes their people."""

import select
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sandbox.directory import FOLDER, LDAP_HOST, SCIM_HOST, SCIM_PORTS, SERVICE_NAME, keys, openldap, people
from sandbox.directory.people import Person
from sandbox.process import Daemons
from sandbox.state import ADDRESS, State


def start(daemons: Daemons, state: State) -> None:
    folder = state.folder / FOLDER
    made = keys.make(folder, (LDAP_HOST, SCIM_HOST, SERVICE_NAME))
    people.save(folder / people.FILE, people.PEOPLE)
    urls = [f"{scheme}://{ADDRESS}" for scheme in ("ldap", "ldaps")]
    daemons.start("slapd", *openldap.command(folder, made, urls, openldap.entries(people.PEOPLE, made.ssh_public_key)))
    for scheme, port in SCIM_PORTS.items():
        arguments = (socket.create_server((ADDRESS, port)), folder, scheme, state.logs / "scim.log")
        threading.Thread(target=_serve_when_asked, args=arguments, daemon=True).start()


def _serve_when_asked(listener: socket.socket, folder: Path, scheme: str, log: Path) -> None:
    """The SCIM server takes seconds of CPU to start, and most sandboxes never ask it anything."""
    select.select([listener], [], [])
    with listener, log.open("ab") as output:
        command = [sys.executable, "-m", "sandbox.directory.scim", str(folder), scheme]
        subprocess.run(command, stdin=listener.fileno(), stdout=output, stderr=output, check=False)


def everyone(state: State) -> list[Person]:
    return people.parse((state.folder / FOLDER / people.FILE).read_text())


def hold(state: State, wanted: Sequence[Person]) -> None:
    """Make these the people of both directories. It works only inside the sandbox."""
    folder = state.folder / FOLDER
    key = keys.Keys(folder).ssh_public_key
    before, after = (dict(openldap.entries(each, key)) for each in (everyone(state), wanted))
    with _administrator() as connection:
        for dn in before.keys() - after.keys():
            connection.delete(dn)
        for dn, attributes in after.items():
            values = {name: openldap.values(value) for name, value in attributes.items()}
            if dn not in before:
                connection.add(dn, attributes={name: each for name, each in values.items() if each})
            elif attributes != before[dn]:
                connection.modify(dn, {name: [("MODIFY_REPLACE", each)] for name, each in values.items()})
    people.save(folder / people.FILE, wanted)


def set_reader(name: str, password: str) -> None:
    """Add an LDAP reader, `cn=NAME` beside the usual one, or change its password."""
    dn = f"cn={name},{openldap.SUFFIX}"
    with _administrator() as connection:
        if connection.search(openldap.SUFFIX, f"(cn={name})", "LEVEL"):
            connection.delete(dn)
        connection.add(dn, "person", {"cn": name, "sn": name, "userPassword": password.encode()})


def _administrator() -> Any:
    import ldap3  # On use: `up` has no need of it.

    server = ldap3.Server(ADDRESS, get_info="NO_INFO")
    return ldap3.Connection(server, openldap.ADMIN, openldap.ADMIN_PASSWORD, raise_exceptions=True)
