"""Where to listen, and the rule that nothing but loopback is open without certificates."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from scheduler.model.errors import BerthError

DEFAULT_ADDRESS = "127.0.0.1:10264"
PAGE_ADDRESS = "127.0.0.1:10267"


class ExposureError(BerthError):
    """A wrong use of the flags that say where and how to listen."""


@dataclass(frozen=True)
class TlsFiles:
    certificate: Path
    key: Path
    client_authority: Path | None


@dataclass(frozen=True)
class Exposure:
    host: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int
    tls: TlsFiles | None

    @property
    def url(self) -> str:
        """For a client. If every address is served, that is one on the same host."""
        host = str(self.host)
        if self.host.is_unspecified:
            host = "127.0.0.1" if self.host.version == 4 else "::1"
        return self.url_of(host, self.port)

    def url_of(self, host: str, port: int) -> str:
        return f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def resolve_exposure(
    listen: str,
    certificate: Path | None,
    key: Path | None,
    client_authority: Path | None,
    *,
    allow_unauthenticated: bool,
) -> Exposure:
    host, port = _parse_address(listen)
    if certificate and key and client_authority:
        if allow_unauthenticated:
            raise ExposureError(
                "--allow-unauthenticated contradicts --client-ca-file; give only one"
            )
        return Exposure(host, port, TlsFiles(certificate, key, client_authority))
    flags = "--tls-cert-file, --tls-private-key-file and --client-ca-file"
    if certificate or key or client_authority:
        raise ExposureError(f"TLS needs all of {flags}")
    if not host.is_loopback and not allow_unauthenticated:
        raise ExposureError(
            f"{host} is not loopback, so whoever reaches it could bind pods. Give {flags}, "
            "or --allow-unauthenticated if something else guards the port"
        )
    return Exposure(host, port, None)


def resolve_monitoring(
    listen: str | None, certificate: Path | None, key: Path | None
) -> Exposure | None:
    """For the probes and /metrics alone."""
    if bool(certificate) != bool(key) or (certificate and listen is None):
        raise ExposureError("TLS needs all of --listen, --tls-cert-file and --tls-private-key-file")
    tls = TlsFiles(certificate, key, None) if certificate and key else None
    return None if listen is None else Exposure(*_parse_address(listen), tls)


def resolve_loopback(listen: str) -> Exposure:
    """For the page."""
    host, port = _parse_address(listen)
    if not host.is_loopback:
        raise ExposureError(
            f"{host} is not loopback, and the page has no login. Listen on {PAGE_ADDRESS}, "
            "and reach it from elsewhere through a tunnel such as ssh -L"
        )
    return Exposure(host, port, None)


def _parse_address(listen: str) -> tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]:
    """No name is looked up: it might not mean tomorrow what it does today."""
    host, colon, port = listen.strip().rpartition(":")
    host = {"": "0.0.0.0", "localhost": "127.0.0.1"}.get(host.lower(), host)
    try:
        if colon and port.isascii() and port.isdecimal() and int(port) < 2**16:
            is_bracketed = host.startswith("[") and host.endswith("]")
            address = (
                ipaddress.IPv6Address(host[1:-1]) if is_bracketed else ipaddress.IPv4Address(host)
            )
            return address, int(port)
    except ValueError:
        pass
    raise ExposureError(
        f"--listen must be an IP address and a port, such as {DEFAULT_ADDRESS} or [::1]:10264, "
        f"not {listen[:80]!r}"
    )
