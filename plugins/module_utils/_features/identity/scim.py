"""Whole listings from a SCIM server, through scim2-client. Pages go by index (RFC 7644) or by cursor (RFC 9865)."""

import re
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import httpx2
from scim2_client import RequestNetworkException, SCIMClientException
from scim2_client.engines.httpx2 import SyncSCIMClient
from scim2_models import Group, ScimProvider

from ..._clients.kube.errors import causes
from ..._core.findings import Failure, Id, blocker
from ..._core.objects import Object
from . import client as directory
from .client import DirectoryUnreachable, ReadOptions


class _NoEndpoint(Failure):
    pass


class _InconsistentPages(Exception):
    """The pages do not add up to one listing."""


def read(url: str, token: str, ca: str | None, options: ReadOptions) -> tuple[list[Object], list[Object]]:
    """Every user and every group, as the server's JSON."""
    if not re.fullmatch(r"[!-~]+", token):
        reason = "The token is empty, or has a space, a line end or a letter that no HTTP header can hold."
        fix = "Give the token alone. A Secret made with 'echo' or from a file often ends in a line end."
        raise Failure(blocker(Id.UNUSABLE_PASSWORD, "slipway_identity.scim.token", reason, fix))
    try:
        http = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}", "Accept": "application/scim+json, application/json"},
            verify=directory.trust(ca),
            timeout=httpx2.Timeout(options.timeout, connect=options.connect_timeout),
        )
    except httpx2.InvalidURL as error:
        raise directory.InvalidSetting("slipway_identity.scim.url", f"{error}.", "Correct the URL.") from None
    with http:
        # Validating each resource would hide the whole page behind the one faulty entry that we are here to name.
        # The client wants one model all the same.
        provider = ScimProvider(models=[Group])
        client = SyncSCIMClient(http, provider=provider, check_request_payload=False, check_response_payload=False)
        server = _Server(client, url.rstrip("/"), options)
        users = server.listing("Users")
        try:  # CoreWeave's own endpoint has the POSIX attributes. Any other server has only the standard one.
            return users, server.listing("CoreWeaveGroups")
        except _NoEndpoint:
            return users, server.listing("Groups")


@dataclass(frozen=True)
class _Page:
    resources: list[Object]
    total: int | None
    cursor: str | None


@dataclass(frozen=True)
class _Server:
    client: SyncSCIMClient
    url: str
    options: ReadOptions

    def listing(self, endpoint: str) -> list[Object]:
        """All resources of an endpoint. It starts again if the directory changed between two pages."""
        why = ""
        for _ in range(self.options.retries + 1):
            try:
                return self._all_pages(endpoint)
            except _InconsistentPages as error:
                why = str(error)
        fix = "Run again when the directory is at rest. If this lasts, the server's paging is at fault."
        raise Failure(directory.incomplete(f"{self.url}/{endpoint}", why, fix))

    def _all_pages(self, endpoint: str) -> list[Object]:
        # With neither startIndex nor cursor, the server pages in its own default way.
        first = self._page(endpoint, {})
        directory.check_size(self.url, first.total or 0)
        if not first.cursor and first.total is None and len(first.resources) >= directory.PAGE_SIZE:
            raise _InconsistentPages("a full page came with no total and no cursor")
        found: dict[str, Object] = {}
        for resource in (self._by_cursor if first.cursor else self._by_index)(endpoint, first):
            if found.setdefault(resource["id"], resource) is not resource:
                raise _InconsistentPages("an entry came twice")
            directory.check_size(self.url, len(found))
        if first.total not in (None, len(found)):
            raise _InconsistentPages(f"the server counts {first.total} entries and gave {len(found)}")
        return list(found.values())

    def _by_cursor(self, endpoint: str, page: _Page) -> Iterator[Object]:
        cursors: set[str] = set()
        yield from page.resources
        while page.cursor:
            if page.cursor in cursors or len(cursors) > directory.MAX_ENTRIES // 10:
                raise _InconsistentPages("the server's cursors have no end")
            cursors.add(page.cursor)
            page = self._page(endpoint, {"cursor": page.cursor})
            yield from page.resources

    def _by_index(self, endpoint: str, first: _Page) -> Iterator[Object]:
        """Pages that overlap by one entry, or a deletion could shift an entry out of sight."""
        overlap = int(len(first.resources) > 1)
        fresh, count = first.resources, 0
        while fresh:
            yield from fresh
            count += len(fresh)
            if count >= (first.total or 0):
                return
            page = self._page(endpoint, {"startIndex": count + 1 - overlap})
            if page.total != first.total or (overlap and page.resources and page.resources[0]["id"] != fresh[-1]["id"]):
                raise _InconsistentPages("a page did not go on where the one before had ended")
            fresh = page.resources[overlap:]

    def _page(self, endpoint: str, position: Object) -> _Page:
        query = {"count": directory.PAGE_SIZE, **position}
        body = directory.with_retries(lambda: self._get(endpoint, query), self.options)
        if isinstance(body, dict) and ("totalResults" in body or "Resources" in body):
            resources, total, cursor = body.get("Resources") or [], body.get("totalResults"), body.get("nextCursor")
            listed = isinstance(resources, list) and all(isinstance(each, dict) for each in resources)
            if listed and isinstance(total, int | None) and all(isinstance(each.get("id"), str) for each in resources):
                return _Page(resources, total, str(cursor) if cursor else None)
        raise _not_scim(f"{self.url}/{endpoint}", "its answer is not a list of resources")

    def _get(self, endpoint: str, query: Object) -> Any:
        where = f"{self.url}/{endpoint}"
        try:
            return self.client.query(query_parameters=query, url=endpoint, expected_status_codes=[200])
        except RequestNetworkException as error:
            raise _network_failure(where, error.__cause__) from None
        except SCIMClientException as error:
            raise _refusal(where, error.response) from None


def _network_failure(where: str, error: BaseException | None) -> Failure:
    cause = next((each for each in causes(error) if isinstance(each, ssl.SSLError)), None)
    if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return directory.unavailable(where, str(error).rstrip(".") or type(error).__name__)
    if cause and not isinstance(cause, ssl.SSLEOFError):
        return directory.tls_failure(where, cause)
    return DirectoryUnreachable(where, str(error) or "timed out")


def _refusal(where: str, response: Any) -> Failure:
    status = response.status_code
    if status == HTTPStatus.UNAUTHORIZED:
        reason = "The server refuses the token: it has expired, was revoked or is mistyped."
        fix = "Make a new token; one lasts a year at most."
        return Failure(blocker(Id.DIRECTORY_TOKEN_REFUSED, where, reason, fix))
    if status == HTTPStatus.FORBIDDEN:
        fix = "Use a token of this organisation that may read."
        return Failure(blocker(Id.DIRECTORY_TOKEN_REFUSED, where, "The token may not read this.", fix))
    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        pause = response.headers.get("Retry-After", "")
        return directory.unavailable(where, f"status {status}", float(pause) if pause.isdecimal() else 0)
    failure = _not_scim(where, "its answer is not SCIM" if status == HTTPStatus.OK else f"it answers {status}")
    return _NoEndpoint(*failure.findings) if status == HTTPStatus.NOT_FOUND else failure


def _not_scim(where: str, why: str) -> Failure:
    fix = "Give the base URL, which ends before /Users. Redirects are not followed."
    return Failure(blocker(Id.DIRECTORY_NOT_SCIM, where, f"No listing can be had here: {why}.", fix))
