"""The errors of the Kubernetes client, each a subclass of Failure."""

import json
import re
import ssl
from collections.abc import Iterator

from ..._core.findings import Failure, Finding, Id, blocker
from ..._core.masking import Scrubber

# Server-side apply reports an object that does not fit its schema as an internal error.
_UNDECODABLE = re.compile(r"typed (patch|live) object|failed to convert|unable to convert|failed to (merge|prune)")


class KubeError(Failure):
    """A request to the API server failed."""


class NoAccess(KubeError):
    """No further request would work either: the server is out of reach, or refuses the credentials."""


class ApiUnreachable(NoAccess):
    """No connection to the API server could be made or kept."""


class ApiError(KubeError):
    """The API server answered with an error. `repeated` says that an earlier attempt may have landed."""

    def __init__(self, finding: Finding, status: int, message: str, retry_after: int = 0) -> None:
        super().__init__(finding)
        self.status = status
        self.message = message
        self.retry_after = retry_after
        self.repeated = False


class Unauthorized(ApiError, NoAccess):
    """The token or client certificate is not valid."""


class Forbidden(ApiError):
    """RBAC denies the request."""


class NotFound(ApiError):
    """The object, its namespace or its kind does not exist."""


class ApiUnavailable(ApiError):
    """The server is overloaded or unhealthy."""


class WebhookUnavailable(ApiError):
    """An admission webhook could not be called."""


class Rejected(ApiError):
    """Validation or admission refused the object."""


class Conflict(ApiError):
    """The object exists already, has changed meanwhile, or has a field that another manager owns."""


def refusal(status: int, body: bytes, retry_after: str, verb: str, subject: str, scrubber: Scrubber) -> ApiError:
    try:
        message = str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):  # A proxy or a load balancer answered.
        message = body.decode(errors="replace")
    message = " ".join(scrubber.text(message).split())[:1500].rstrip(".")
    kind, id, fix = _classify(status, message)
    reason = f"The API server refused to {verb} it ({status}): {message}."
    seconds = int(retry_after[:9]) if retry_after.isdecimal() else 0
    return kind(blocker(id, subject, reason, fix), status, message, seconds)


def _classify(status: int, message: str) -> tuple[type[ApiError], Id, str]:
    if status == 401:
        return Unauthorized, Id.API_UNAUTHORIZED, "Renew the token or client certificate."
    if status == 403 and re.search(r"cannot \w+ (resource|path)|attempting to grant", message):
        return Forbidden, Id.API_FORBIDDEN, "Grant this verb on this resource, or use an account that has it."
    if status == 404:
        return NotFound, Id.API_NOT_FOUND, "Create what is missing first, or correct the name."
    if status == 409 and message.startswith("Apply failed"):
        return Conflict, Id.FIELD_CONFLICT, "Leave the field to the manager named, or take it over with force."
    if status == 409:
        return Conflict, Id.API_CONFLICT, "Something else is changing this object. Run again."
    if "failed calling webhook" in message:
        return WebhookUnavailable, Id.WEBHOOK_UNAVAILABLE, "Check the pods behind the webhook named, then run again."
    if status == 429 or (status >= 500 and not _UNDECODABLE.search(message)):
        return ApiUnavailable, Id.API_UNAVAILABLE, "Check the API server's health and load, then run again."
    return Rejected, Id.API_REJECTED, "Correct the object."


def unreachable(host: str, error: BaseException) -> NoAccess:
    *_, cause = causes(error)
    untrusted = any(isinstance(each, ssl.SSLCertVerificationError) for each in causes(error))
    if untrusted or "CERTIFICATE_VERIFY_FAILED" in str(cause):
        reason = f"The API server's certificate is not trusted: {getattr(cause, 'verify_message', cause)}."
        return NoAccess(blocker(Id.API_UNTRUSTED, host, reason, "Give the CA that signed it as ca_cert."))
    reason = f"The API server cannot be reached: {cause}."
    return ApiUnreachable(blocker(Id.API_UNREACHABLE, host, reason, "Check the address, the network and any proxy."))


def causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
