from pathlib import Path

import pytest

from scheduler.model.errors import BerthError
from scheduler.server.exposure import DEFAULT_ADDRESS, resolve_exposure

FILES, NO_FILES = [Path("c"), Path("k"), Path("ca")], [None] * 3
ELSEWHERE = [":80", "0.0.0.0:80", "[::]:80", "192.0.2.1:80"]


def resolve(listen, files=NO_FILES, allow=False):
    return resolve_exposure(listen, *files, allow_unauthenticated=allow)


@pytest.mark.parametrize(
    ("listen", "url"),
    [
        (DEFAULT_ADDRESS, "http://127.0.0.1:10264"),
        ("LocalHost:80", "http://127.0.0.1:80"),
        ("[::1]:80", "http://[::1]:80"),
    ],
)
def test_loopback_needs_nothing(listen, url):
    assert resolve(listen).url == url


@pytest.mark.parametrize("listen", ELSEWHERE)
def test_anywhere_else_needs_certificates_or_the_flag(listen):
    with pytest.raises(BerthError, match="is not loopback, so whoever reaches it could bind pods"):
        resolve(listen)
    assert resolve(listen, FILES).url.startswith("https://")
    assert resolve(listen, allow=True).tls is None


@pytest.mark.parametrize("allow", [False, True])
def test_tls_without_client_certificates_is_refused(allow):
    with pytest.raises(BerthError, match="TLS needs all of"):
        resolve(":80", [*FILES[:2], None], allow)


@pytest.mark.parametrize("listen", ["80", "example.com:80", "::1:80", ":65536", ":-1", ":", "0:80"])
def test_an_unclear_address_is_refused(listen):
    with pytest.raises(BerthError, match="--listen must be an IP address and a port"):
        resolve(listen, allow=True)
