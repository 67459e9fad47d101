"""TLS settings from PEM text. Python loads a private key only by path, so it is lent one."""

import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scheduler.model.errors import BerthError

_NOT_YET_VALID, _EXPIRED = 9, 10  # OpenSSL's codes


@dataclass(frozen=True)
class Tls:
    """With no `authority`, the system's are trusted."""

    verify: bool = True
    authority: str = field(default="", repr=False)
    certificate: str = field(default="", repr=False)
    key: str = field(default="", repr=False)


def make_context(tls: Tls, origin: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Like Go, trust every certificate in the bundle, not only self-signed ones.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not tls.verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not tls.authority:
        context.load_default_certs()
    else:
        _load_authority(context, tls, origin)
    if tls.certificate:
        _load_certificate(context, tls, origin, "client")
    return context


def make_server_context(tls: Tls, pair_origin: str, authority_origin: str | None) -> ssl.SSLContext:
    """A client without a certificate gets through the handshake, for a kubelet's probes."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if authority_origin is not None:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.verify_mode = ssl.CERT_OPTIONAL
        _load_authority(context, tls, authority_origin)
    _load_certificate(context, tls, pair_origin, "server")
    _check_dates(context, tls, pair_origin)
    return context


def _check_dates(server: ssl.SSLContext, tls: Tls, origin: str) -> None:
    """Python reads a certificate's dates only in a handshake, so this holds one in memory."""
    client = make_context(Tls(authority=tls.certificate), origin)
    client.check_hostname = False
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(down, up), server.wrap_bio(up, down, server_side=True)
    for end in (*ends, ends[0]):
        try:
            end.do_handshake()
        except ssl.SSLCertVerificationError as error:
            if error.verify_code in (_NOT_YET_VALID, _EXPIRED):
                raise BerthError(f"{origin}: the server {error.verify_message}") from None
        except ssl.SSLError:
            continue  # it waits for the other end


def _load_authority(context: ssl.SSLContext, tls: Tls, origin: str) -> None:
    try:
        context.load_verify_locations(cadata=tls.authority.encode("ascii", "ignore").decode())
    except (ssl.SSLError, ValueError):
        raise BerthError(f"{origin}: the certificate authority is not PEM text") from None


def _load_certificate(context: ssl.SSLContext, tls: Tls, origin: str, side: str) -> None:
    def refuse_password() -> str:
        raise BerthError(f"{origin}: the {side} key is encrypted; decrypt it with `openssl pkey`")

    try:
        with _fleeting_file(f"{tls.key}\n{tls.certificate}\n".encode()) as path:
            context.load_cert_chain(path, password=refuse_password)
    except ssl.SSLError as error:
        fault = "do not match" if "MISMATCH" in str(error) else "are not a usable PEM pair"
        raise BerthError(f"{origin}: the {side} certificate and key {fault}") from None
    except OSError as error:
        raise BerthError(f"{origin}: cannot load the {side} key: {error.strerror}") from None


@contextmanager
def _fleeting_file(content: bytes) -> Iterator[Path]:
    """In memory on Linux; elsewhere in a private folder that is removed at once."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("berth-key"), "wb", buffering=0) as file:
            file.write(content)
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "key.pem")
            path.write_bytes(content)
            yield path
