"""Chooses a proxy from the environment by kubectl's rules, which allow networks in NO_PROXY."""

import os
from ipaddress import ip_address, ip_network

from yarl import URL


def proxy_from_environment(server: URL) -> str:
    """The proxy's URL, or nothing if the server is reached directly."""
    proxy = _variable(f"{server.scheme}_proxy")
    host = server.raw_host or ""
    exceptions = ["127.0.0.0/8", "::1", "localhost", *_variable("no_proxy").lower().split(",")]
    if not proxy or any(_covers(entry.strip(), host, server.port) for entry in exceptions):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return (os.environ.get(name.upper()) or os.environ.get(name, "")).strip()


def _covers(entry: str, host: str, port: int | None) -> bool:
    if entry == "*":
        return True
    if entry.count(":") == 1 or "]:" in entry:
        entry, _, entry_port = entry.rpartition(":")
        if entry_port != str(port):
            return False
    try:
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removeprefix("*")
    # A leading dot means subdomains only.
    return bool(domain) and (host == domain or host.endswith("." + domain.removeprefix(".")))
