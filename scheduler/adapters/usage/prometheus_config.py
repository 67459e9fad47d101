"""The file of --prometheus-config. No message quotes a URL or a header's value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from yarl import URL

from scheduler.adapters.extenders.client import http_url
from scheduler.adapters.files import read_text
from scheduler.adapters.kube.kubeconfig import Place
from scheduler.adapters.usage.queries import Queries
from scheduler.config.convert import from_document
from scheduler.config.documents import load_documents
from scheduler.config.findings import Findings, quote
from scheduler.model.errors import BerthError

MAX_FILE_BYTES = 256 << 10
MAX_HEADERS, MAX_TEXT_LENGTH = 32, 8000

_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,200}")
_OWN_HEADERS = ("accept-encoding", "connection", "content-length", "transfer-encoding")


@dataclass(frozen=True)
class BasicAuth:
    username: str
    password_file: str


@dataclass(frozen=True)
class TlsFiles:
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    server_name: str = ""


@dataclass(frozen=True)
class Access:
    bearer_token_file: str = ""
    basic_auth: BasicAuth | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    tls_config: TlsFiles = TlsFiles()


@dataclass(frozen=True)
class PrometheusFile(Access):
    url: str = field(default="", repr=False)
    queries: Queries = field(default_factory=Queries)


@dataclass(frozen=True)
class PrometheusSettings:
    url: URL
    queries: Queries
    access: Access
    place: Place  # paths are relative to the file


def read_prometheus_settings(url: str | None, file: Path | None) -> PrometheusSettings:
    """`url` wins over the file's."""
    given = PrometheusFile() if file is None else _read(file)
    if url is None and not given.url:
        raise BerthError(f"{file} has no url; add one, or give --prometheus")
    address = _address(given.url, f"{file}: url") if url is None else _address(url, "--prometheus")
    if address.scheme == "http" and given.tls_config != TlsFiles():
        raise BerthError(f"{file}: tlsConfig needs a URL that starts with https://")
    place = Place(str(file), file.absolute().parent if file else Path())
    return PrometheusSettings(address, given.queries, given, place)


def _address(text: str, label: str) -> URL:
    text = text.strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise BerthError(f"{label} is longer than the limit of {MAX_TEXT_LENGTH:,} characters")
    if "@" in text:
        raise BerthError(
            f"{label} must not hold a user or password; use basicAuth in --prometheus-config"
        )
    if not text.isprintable() or " " in text:
        raise BerthError(f"{label} must not hold a space or a control character")
    url = http_url(text, label)
    if url.raw_query_string or url.raw_fragment:
        raise BerthError(f"{label} must end before any ? or #")
    path = re.sub(r"(/api/v1(/query(_range)?)?)?/*$", "", url.raw_path, count=1)
    return url.with_path(path, encoded=True)


def _read(file: Path) -> PrometheusFile:
    documents = load_documents(read_text(file, MAX_FILE_BYTES), str(file)) or [{}]
    if len(documents) > 1 or not isinstance(document := documents[0], dict):
        raise BerthError(f"{file} must hold one mapping, with fields such as url")
    findings = Findings()
    for name in ("basicAuth", "headers"):
        if not isinstance(document.get(name) or {}, dict):  # the usual message would quote it
            findings.refuse(name, "must be a mapping")
    given = from_document(document, PrometheusFile, "", findings)
    if given is not None:
        _check(given, findings)
    findings.raise_mistakes(str(file))
    assert given is not None
    return given


def _check(given: Access, findings: Findings) -> None:
    if len(given.headers) > MAX_HEADERS:
        findings.refuse("headers", f"more than the limit of {MAX_HEADERS}")
    names: set[str] = set()
    for name, value in given.headers.items():
        if not _HEADER_NAME.fullmatch(name):
            findings.refuse("headers", "a name must be like X-Scope-OrgID")
        elif name.lower() in _OWN_HEADERS:
            findings.refuse("headers", f"{quote(name)} is set by Berth")
        elif name.lower() in names:
            findings.refuse("headers", f"{quote(name)} is given twice")
        elif not (value.isascii() and value.strip().isprintable()) or len(value) > MAX_TEXT_LENGTH:
            problem = f"must be one line of at most {MAX_TEXT_LENGTH:,} ASCII characters"
            findings.refuse(f"headers.{name}", problem)
        names.add(name.lower())
    ways = {
        "bearerTokenFile": given.bearer_token_file,
        "basicAuth": given.basic_auth,
        "headers.Authorization": "authorization" in names,
    }
    if len(chosen := [name for name, way in ways.items() if way]) > 1:
        findings.refuse(chosen[1], f"contradicts {chosen[0]}; remove one")
    if given.basic_auth and ":" in given.basic_auth.username:
        findings.refuse("basicAuth.username", "must not hold a colon")
    if bool(given.tls_config.cert_file) != bool(given.tls_config.key_file):
        findings.refuse("tlsConfig", "needs both certFile and keyFile, or neither")
