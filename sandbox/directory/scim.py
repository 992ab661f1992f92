"""scim2-server, with the POSIX attributes that CoreWeave adds to users and groups."""

import socket
import ssl
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from scim2_models import ResourceType, Schema, ScimProvider, ServiceProviderConfig
from scim2_server.memory import InMemoryStorage
from scim2_server.service import ScimService
from scim2_server.testserver.application import BearerTokenApplication
from scim2_server.testserver.cli import ThreadingWSGIServer
from scim2_server.utils import load_default_schemas, load_json_resource

from sandbox.directory import SCIM_TOKENS, people
from sandbox.directory.keys import Keys
from sandbox.directory.people import GROUPS, Person, members

USER = "urn:coreweave:params:scim:schemas:extension:coreweave:2.0:CoreWeaveUser"
GROUP = "urn:coreweave:params:scim:schemas:core:coreweave:2.0:CoreWeaveGroup"
_CORE = "urn:ietf:params:scim:schemas:core:2.0:"
_EXTENSIONS = {
    "User": (
        USER,
        ("sunkPosixUsername", "sunkPosixUserId", "sunkPosixGroupId", "sunkLoginShell", "sunkSshKeys"),
    ),
    "Group": (GROUP, ("sunkPosixGroupName", "sunkPosixGroupId")),
}

Resource = dict[str, Any]


def user(person: Person, ssh_key: str) -> Resource:
    posix = {"sunkPosixUsername": person.name, "sunkPosixUserId": person.uid, "sunkSshKeys": [ssh_key]}
    return {"id": f"u-{person.name}", "userName": f"{person.name}@sandbox.test", "active": person.active, USER: posix}


def group(name: str, gid: int | None, names: Iterable[str]) -> Resource:
    posix = {"sunkPosixGroupName": name, "sunkPosixGroupId": gid}
    return {"id": f"g-{name}", "displayName": name, "members": [{"value": f"u-{each}"} for each in names], GROUP: posix}


def resources(everyone: Sequence[Person], ssh_key: str) -> Iterator[Resource]:
    yield from (user(person, ssh_key) for person in everyone)
    yield from (group(name, gid, members(everyone, name)) for name, gid in GROUPS.items())


class Scim:
    """A WSGI application. `paging` is `index` or `cursor`."""

    def __init__(self, paging: str = "index", page_size: int = 100) -> None:
        self._provider = _provider(paging, page_size)
        self.storage = InMemoryStorage()
        service = ScimService(self._provider, secret="the sandbox signs its cursors with this")
        self._application = BearerTokenApplication(self.storage, self._provider, service, SCIM_TOKENS)

    def hold(self, given: Iterable[Resource]) -> None:
        """Replace all that the server has."""
        models: dict[Any, Any] = {each.name: self._provider.model_for(each) for each in self._provider.resource_types}
        held: list[Any] = []
        for resource in given:
            kind = "User" if "userName" in resource else "Group"
            frame = {"schemas": [_CORE + kind, _EXTENSIONS[kind][0]], "meta": {"resourceType": kind}}
            held.append(models[kind].model_validate({**frame, **resource}))
        self.storage.resources = held

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        return self._application(environ, start)


def _provider(paging: str, page_size: int) -> ScimProvider:
    schemas, kinds = list(load_default_schemas().values()), []
    for kind, (urn, names) in _EXTENSIONS.items():
        attributes = [
            {"name": name, "type": "integer" if name.endswith("Id") else "string", "multiValued": name.endswith("Keys")}
            for name in names
        ]
        schemas.append(Schema.model_validate({"id": urn, "name": f"CoreWeave{kind}", "attributes": attributes}))
        about = {"id": kind, "name": kind, "endpoint": f"/{kind}s", "schema": _CORE + kind}
        kinds.append(ResourceType.model_validate({**about, "schemaExtensions": [{"schema": urn, "required": False}]}))
    config = load_json_resource("default-service-provider-config.json")
    config["pagination"] = {
        **{method: method == paging for method in ("index", "cursor")},
        "defaultPaginationMethod": paging,
        **dict.fromkeys(("defaultPageSize", "maxPageSize"), page_size),
    }
    return ScimProvider.from_discovery(schemas, kinds, config=ServiceProviderConfig.model_validate(config))


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def server(application: WSGIApplication, listener: socket.socket, keys: Keys | None = None) -> ThreadingWSGIServer:
    """With `keys`, it speaks HTTPS."""
    made = ThreadingWSGIServer(listener.getsockname(), _Quiet, bind_and_activate=False)
    made.socket.close()
    made.socket = listener
    if keys:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(keys.certificate, keys.key)
        made.socket = context.wrap_socket(listener, server_side=True)
    made.server_name, made.server_port = made.socket.getsockname()
    made.setup_environ()
    made.set_app(application)
    return made


def main(folder: Path, secure: bool) -> None:
    """Serve the people of the sandbox, on the listening socket that is the standard input."""
    keys, scim, held = Keys(folder), Scim(), ""

    def application(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        nonlocal held
        if (text := (folder / people.FILE).read_text()) != held:
            scim.hold(resources(people.parse(text), keys.ssh_public_key))
            held = text
        environ["PATH_INFO"] = environ["PATH_INFO"].replace("/CoreWeaveGroups", "/Groups")
        return scim(environ, start)

    server(application, socket.socket(fileno=0), keys if secure else None).serve_forever(poll_interval=3600)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] == "https")
