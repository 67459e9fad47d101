"""How a request can fail. The type says whether a write may have taken effect."""

import re

import msgspec

from scheduler.adapters.secrets import redact
from scheduler.model.errors import BerthError

_MAX_QUOTED = 1000
_RBAC_DENIAL = re.compile(
    r'cannot (?P<verb>\S+) resource "(?P<resource>[^"]*)" in API group "(?P<group>[^"]*)" '
    r'(?:at the cluster scope|in the namespace "(?P<namespace>[^"]*)")'
)


class ApiError(BerthError):
    """A request did not succeed."""

    retry_after: float = 0.0
    """Seconds that the server asked us to stay away."""


class Unreachable(ApiError):
    """Nothing was sent."""


class Untrusted(Unreachable):
    """The server's certificate did not pass."""


class OutcomeUnknown(ApiError):
    """The request may have taken effect, or may yet. `code` is the HTTP status, if one came."""

    def __init__(self, text: str, code: int | None = None, message: str = "") -> None:
        super().__init__(text)
        self.code = code
        self.message = message


class TooLarge(OutcomeUnknown):
    """The reply passed a limit and was abandoned."""


class Refused(ApiError):
    """The server declined, and changed nothing. `reason` and `message` are its own words."""

    def __init__(self, text: str, code: int, reason: str = "", message: str = "") -> None:
        super().__init__(text)
        self.code = code
        self.reason = reason
        self.message = message


class Status(msgspec.Struct):
    """The body of a failure."""

    code: int = 0
    reason: str = ""
    message: str = ""


def read_status(body: bytes | msgspec.Raw) -> Status:
    """A proxy in front of the server may answer with plain text instead."""
    try:
        return msgspec.json.decode(body, type=Status)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return Status(message=one_line(bytes(body)[:200].decode(errors="replace")))


def failure(request: str, code: int, status: Status, origin: str) -> ApiError:
    """The error for a reply other than 2xx. `origin` says where the credentials came from."""
    said = one_line(status.message) or "no reason given"
    if code >= 500:
        text = f"the API server failed on {request} ({code}): {said}; check its health"
        return OutcomeUnknown(text, code, status.message)
    text = f"the API server refused {request} ({code}): {said}"
    if code < 400:
        text = f"{request} was redirected ({code}); give the API server's own URL in {origin}"
    elif code == 401:
        text += f"; the credentials from {origin} are missing, wrong or expired"
    elif code == 403 and 'User "system:anonymous"' in said:
        text += f"; give a user with credentials and an https server in {origin}"
    elif code == 403 and (denial := _RBAC_DENIAL.search(said)):
        text += f"; {_grant(denial)}"
    return Refused(text, code, status.reason, status.message)


def _grant(denial: re.Match[str]) -> str:
    resource = denial["resource"] + (f" ({denial['group']})" if denial["group"] else "")
    role = f"a Role in {denial['namespace']} or a " if denial["namespace"] else "a "
    return f"grant that user {denial['verb']} on {resource} with {role}ClusterRole"


def name_request(method: str, path: str) -> str:
    return f"{method} {one_line(path.partition('?')[0])}"


def one_line(text: str) -> str:
    """Someone else's text, made short, harmless to a terminal and free of credentials."""
    printable = "".join(c if c.isprintable() else " " for c in redact(text[:_MAX_QUOTED]))
    return " ".join(printable.split())
