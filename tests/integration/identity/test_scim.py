"""directory_info against scim2-server."""

import json
from functools import cache
from urllib.parse import parse_qs

import pytest

from sandbox.directory import SCIM_TOKENS, scim
from sandbox.directory.people import PEOPLE, Person
from tests.support.directory_servers import LOOPBACK, serving
from tests.support.modules import ids, ok, run_module

NAMES = [person.name for person in PEOPLE]
CLEAR = {"allow": ["cleartext-scim"]}


@pytest.fixture
def holding(keys):
    """A server with pages of two, and the sandbox's people unless it is given others."""

    def holding(paging="index", resources=None):
        server = _server(paging)
        server.hold(resources or scim.resources(PEOPLE, keys.ssh_public_key))
        return server

    return holding


@cache
def _server(paging):
    return scim.Scim(paging, page_size=2)


def ask(application, token=SCIM_TOKENS[0], tls=None, path="", **options):
    with serving(application, tls) as url:
        return run_module("directory_info", {"scim": {"url": url + path, "token": token}, **CLEAR, **options})


def answering(server, answer):
    """The server, except where `answer(number, environ)` gives a status, headers and a body of its own."""
    requests = []

    def application(environ, start):
        requests.append(environ)
        if not (own := answer(len(requests), environ)):
            return server(environ, start)
        status, headers, body = own
        start(status, [("Content-Type", "application/scim+json"), *headers.items()])
        return [body if isinstance(body, bytes) else json.dumps(body).encode()]

    application.requests = requests
    return application


@pytest.mark.parametrize(("paging", "parameter"), [("index", "startIndex"), ("cursor", "cursor")])
def test_every_page_is_read(holding, keys, paging, parameter):
    watched = answering(holding(paging), lambda *_: None)
    result = ok(ask(watched, tls=keys, ca=keys.ca.read_text(), login_groups=["slurm-users"]))
    assert [(user["name"], user["uid"], user["gid"]) for user in result["users"]] == [
        (person.name, person.uid, person.uid) for person in PEOPLE
    ]
    assert (result["admitted"], result["findings"], len(result["groups"])) == (["alice", "bob", "carol"], [], 5)
    assert sum(parameter in parse_qs(each["QUERY_STRING"]) for each in watched.requests) >= 4


def test_each_fault_is_named(holding, keys):
    key = keys.ssh_public_key

    def user(name, uid, id=None, key=key):
        return {**scim.user(Person(name, uid), key), "id": f"u-{id or name}", "userName": f"{id or name}@sandbox.test"}

    resources = [
        *(user("fine", 3001), {"id": "u-bare", "userName": "bare@sandbox.test"}),
        *(user("twin", 3002, "twin1"), user("twin", 3003, "twin2"), user("left", 3004), user("right", 3004)),
        *(
            user("root", 3005),
            user("low", 401),
            user("pasted", 3006, key=f"{key}\nfine:{key}"),
            user("a\nb", 3007, "ab"),
        ),
        scim.group("users-ok", 4001, ["fine", "gone"]),
        scim.group("ghosts", 4002, ["bare"]),
        scim.group("no-gid", None, ["fine"]),
    ]
    result = ok(ask(holding(resources=resources), login_groups=["users-ok", "ghosts", "no-gid", "absent"]))
    assert result["admitted"] == ["fine"]
    expected = [
        ("cleartext-scim", "clear text"),
        ("user-without-posix", "bare@sandbox.test (no sunkPosixUsername, sunkPosixUserId)"),
        ("unusable-name", "'a\\nb'"),
        ("duplicate-name", "twin (twin1@sandbox.test, twin2@sandbox.test)"),
        ("duplicate-id", "UID 3004 (left, right)"),
        ("reserved-name", "the user root"),
        ("reserved-id", "low (401:401)"),
        ("login-group-empty", "ghosts"),
        ("login-group-missing", "no-gid has no GID"),
        ("login-group-missing", "no group absent"),
        ("bad-ssh-key", "pasted (key 1 is longer than one line)"),
    ]
    for finding, (id, text) in zip(result["findings"], expected, strict=True):
        assert finding["id"] == id
        assert text in finding["reason"]


def test_an_expired_token_is_named_and_not_shown(holding):
    result = ask(holding(), token="last-years-token")
    assert ids(result) == ["directory-token-refused"]
    assert "expired" in result["msg"]
    assert "last-years-token" not in json.dumps(result)


@pytest.mark.parametrize("token", ["token\n", "two words", "tökén"])
def test_a_token_that_no_header_can_hold_is_refused(holding, token):
    assert ids(ask(holding(), token=token)) == ["unusable-password"]


def test_a_token_with_punctuation_arrives_as_it_is(holding):
    watched, token = answering(holding(), lambda *_: None), "a\"b'%41$x#y,(*)\\"
    ask(watched, token=token)
    assert watched.requests[0]["HTTP_AUTHORIZATION"] == f"Bearer {token}"


def test_an_untrusted_certificate_is_named(holding, keys):
    assert ids(ask(holding(), tls=keys)) == ["directory-certificate-untrusted"]


def test_a_busy_server_is_asked_again(holding):
    trouble = {2: ("429 Too Many Requests", {"Retry-After": "0"}, {}), 4: ("502 Bad Gateway", {}, b"<html>")}
    assert [each["name"] for each in ok(ask(answering(holding(), lambda n, _: trouble.get(n))))["users"]] == NAMES


def test_a_deletion_between_pages_hides_nobody(holding, keys):
    server = holding()
    everyone = list(scim.resources(PEOPLE, keys.ssh_public_key))

    def swap(number, _):
        if number == 2:  # The total stays the same, so only the order shows it.
            server.hold([*everyone[1:], scim.user(Person("zoe", 2100), keys.ssh_public_key)])

    assert [user["name"] for user in ok(ask(answering(server, swap)))["users"]] == [*NAMES[1:], "zoe"]


def page(*ids, **more):
    return "200 OK", {}, {"Resources": [{"id": each} for each in ids], **more}


@pytest.mark.parametrize(
    ("answer", "id"),
    [
        (lambda n, _: n > 1 and ("503 Service Unavailable", {}, b""), "directory-unavailable"),
        (lambda n, _: n > 1 and ("401 Unauthorized", {}, b""), "directory-token-refused"),
        (lambda n, e: "startIndex" in e["QUERY_STRING"] and page(totalResults=5), "directory-incomplete"),
        (lambda n, _: page("a", "b", totalResults=5), "directory-incomplete"),
        (lambda n, _: page("a", totalResults=5), "directory-incomplete"),
        (lambda n, _: page(str(n), nextCursor="same"), "directory-incomplete"),
        (lambda n, _: page("a", totalResults=10**9), "directory-too-large"),
        (lambda n, _: ("200 OK", {}, b"<html>Sign in</html>"), "directory-not-scim"),
        (lambda n, _: ("200 OK", {}, {"Resources": ["text"]}), "directory-not-scim"),
        (lambda n, _: ("302 Found", {"Location": "/login"}, b""), "directory-not-scim"),
    ],
    ids=["down", "expires", "ends early", "no paging", "one only", "loops", "huge", "page", "shape", "redirect"],
)
def test_a_partial_listing_is_an_error(holding, answer, id):
    result = ask(answering(holding(), answer), retries=1)
    assert ids(result) == [id]
    assert "users" not in result


def test_the_token_is_not_sent_in_clear_text_without_consent(holding):
    asked = []
    application = answering(holding(), lambda number, environ: asked.append(number))
    assert (ids(ask(application, allow=[])), asked) == (["cleartext-scim"], [])


def test_a_wrong_base_url_is_named(holding):
    assert ids(ask(holding(), path="/Users")) == ["directory-not-scim"]


def test_closed_and_silent_ports(closed_port, silent_port):
    for port, id in ((closed_port, "directory-unreachable"), (silent_port, "directory-unavailable")):
        options = {
            "scim": {"url": f"http://{LOOPBACK}:{port}", "token": "any-token"},
            "timeout": 1,
            "retries": 0,
            **CLEAR,
        }
        assert ids(run_module("directory_info", options)) == [id]
