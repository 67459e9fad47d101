"""The page has no login, so no other site may reach it through the user's browser."""

import ipaddress
import re
from http import HTTPStatus

from aiohttp import web

from scheduler.server.errors import RequestError, malformed

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Allow": "GET, HEAD",
}

# Any port, since a tunnel may have another.
_HOST = re.compile(r"(?:\[(?P<six>[0-9a-f:]+)\]|(?P<other>[0-9.]+|localhost))(?::[0-9]{1,5})?")


def check(request: web.BaseRequest) -> None:
    headers = request.headers
    host = headers.get("Host", "").lower()
    if not _is_loopback(host):
        cause = "the Host header must be localhost or a loopback address"
        raise RequestError(HTTPStatus.MISDIRECTED_REQUEST, cause)
    is_own_origin = headers.get("Origin", f"http://{host}") == f"http://{host}"
    if not is_own_origin or headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        cause = "requests from other sites are refused; paste the address into the address bar"
        raise RequestError(HTTPStatus.FORBIDDEN, cause)
    if request.method not in ("GET", "HEAD"):
        raise RequestError(HTTPStatus.METHOD_NOT_ALLOWED, "the method must be GET or HEAD")
    if request.body_exists:
        raise malformed("the request must have no body")


def _is_loopback(host: str) -> bool:
    """Any other name could be pointed at 127.0.0.1 by the site that owns it."""
    if not (match := _HOST.fullmatch(host)):
        return False
    name = match["six"] or match["other"]
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
