"""Reads kubeconfig files, merges them as kubectl does, and picks a context's cluster and user."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct, field

from scheduler.adapters.files import read_text
from scheduler.adapters.kube.errors import one_line
from scheduler.config.documents import load_documents
from scheduler.model.errors import BerthError

MAX_FILE_BYTES = 16 << 20

_BASIC_AUTH = "API servers stopped accepting passwords in 1.19; use a token or a certificate"
_UNSUPPORTED = {
    "auth-provider": "use an exec plugin, such as kubelogin or gke-gcloud-auth-plugin",
    "username": _BASIC_AUTH,
    "password": _BASIC_AUTH,
}
_WITHHELD = ("REDACTED", "DATA+OMITTED")  # What kubectl prints in place of a secret.
_EMPTY: tuple[object, ...] = (None, "", [], {})
_RUNS, _READS = "runs a command", "names a local file"
_LOCAL = {
    "cluster": {"certificate-authority": _READS},
    "user": {
        **dict.fromkeys(("exec", "auth-provider"), _RUNS),
        **dict.fromkeys(("tokenFile", "client-certificate", "client-key"), _READS),
    },
}


class ReachesLocally(BerthError):
    """A kubeconfig from elsewhere would run a command or read a file here."""


class Extension(Struct):
    name: str = ""
    extension: Any = None


class Cluster(Struct, rename="kebab"):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []


class Variable(Struct):
    name: str
    value: str = ""


class Exec(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"


class User(Struct, rename="kebab"):
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    exec: dict[str, Any] | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}
    extensions: list[Extension] = []


class _Context(Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""
    extensions: list[Extension] = []


class _File(Struct, rename="kebab"):
    kind: str | None = None
    current_context: str | None = None
    clusters: list[dict[str, Any]] | None = None
    contexts: list[dict[str, Any]] | None = None
    users: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Place:
    """Where an entry was written: its name for errors, and the base of its relative paths."""

    label: str
    folder: Path


@dataclass(frozen=True, repr=False)
class Selection:
    label: str
    cluster: Cluster
    cluster_place: Place
    user: User
    user_place: Place
    namespace: str = ""


S = TypeVar("S", bound=Struct)
_Files = dict[Path, _File]


def select(paths: Sequence[Path], context_name: str | None) -> Selection:
    """The first file to set a value or define a name wins. Unused entries are not checked."""
    return _select({path: _read(path) for path in paths}, context_name)


def select_in_text(text: str, source: str, *, is_trusted: bool) -> Selection:
    """Its current or only context. `source` names it in errors, and has no slash.

    Unless it is trusted, no entry, used or not, may reach into this machine.
    """
    path = Path(source)
    files = {path: _parse(text, path)}
    if not is_trusted:
        _refuse_local(files)
    contexts = list(_entries(files, "context"))
    if len(contexts) > 1 and not files[path].current_context:
        raise BerthError(f"{source} sets no current-context ({_choices(contexts)})")
    return _select(files, contexts[0] if not files[path].current_context and contexts else None)


def _refuse_local(files: _Files) -> None:
    for section, fields in _LOCAL.items():
        for name, (path, entry) in _entries(files, section).items():
            for key, effect in fields.items():
                if isinstance(entry, dict) and entry.get(key) not in _EMPTY:
                    raise ReachesLocally(f"{section} {name!r} in {path} has {key}, which {effect}")


def _select(files: _Files, context_name: str | None) -> Selection:
    name = context_name or next(filter(None, (f.current_context for f in files.values())), None)
    if not any(file.contexts for file in files.values()):
        raise BerthError(
            f"{_names(files)} defines no context; get a kubeconfig from your cluster's provider"
        )
    if not name:
        raise BerthError(
            f"{_names(files)} sets no current-context; pass --context "
            f"({_choices(_entries(files, 'context'))})"
        )
    context, place = _find(files, "context", name, _Context)
    if not context.cluster:
        raise BerthError(f"{place.label} names no cluster")
    cluster, cluster_place = _find(files, "cluster", context.cluster, Cluster)
    user, user_place = _find(files, "user", context.user, User) if context.user else (User(), place)
    return Selection(place.label, cluster, cluster_place, user, user_place, context.namespace)


def context_names(paths: Sequence[Path]) -> list[str]:
    return list(_entries({path: _read(path) for path in paths}, "context"))


def convert(entry: object, shape: type[S], label: str) -> S:
    """Checks one entry. A field that Berth would not act on is refused, unless it is empty."""
    if isinstance(entry, dict):
        # In braces, `token:secret` without its space is a key with no value.
        entry = {k: v for k, v in entry.items() if v not in _EMPTY or ":" in str(k)}
        known = shape.__struct_encode_fields__
        for key, value in entry.items():
            if key in _UNSUPPORTED:
                raise BerthError(f"{label}: {key} is not supported; {_UNSUPPORTED[key]}")
            if key not in known:
                raise BerthError(f"{label}: {_unknown_field(str(key), known)}")
            if value in _WITHHELD:
                raise BerthError(f"{label}: {key} is {value}; use `kubectl config view --raw`")
    try:
        return msgspec.convert({} if entry is None else entry, shape)
    except msgspec.ValidationError as error:
        raise BerthError(f"{label}: {one_line(str(error))}") from None


def _unknown_field(key: str, known: Sequence[str]) -> str:
    if len(key) > 30 or ":" in key:
        # Probably `token:secret` without its space, which must not be repeated.
        return "a field name is malformed; put a space after its colon"
    nearest = difflib.get_close_matches(key, known, n=1)
    return f"unknown field {key!r}; " + (f"did you mean {nearest[0]}?" if nearest else "remove it")


def _read(path: Path) -> _File:
    return _parse(read_text(path, MAX_FILE_BYTES), path)


def _parse(text: str, path: Path) -> _File:
    documents = load_documents(text, str(path))
    if len(documents) > 1:
        raise BerthError(f"{path} holds {len(documents)} documents; a kubeconfig is only one")
    try:
        file = msgspec.convert(documents[0] if documents else {}, _File)
    except msgspec.ValidationError as error:
        raise BerthError(f"{path} is not a kubeconfig: {one_line(str(error))}") from None
    if file.kind not in (None, "", "Config"):
        raise BerthError(f"{path} is not a kubeconfig: its kind is {file.kind!r}, not Config")
    return file


def _entries(files: _Files, section: str) -> dict[str, tuple[Path, object]]:
    merged: dict[str, tuple[Path, object]] = {}
    for path, file in files.items():
        own: dict[str, tuple[Path, object]] = {}
        for entry in getattr(file, f"{section}s") or ():
            name = str(entry.get("name", ""))
            if name in own:
                raise BerthError(f"{path} defines the {section} {name!r} twice; remove one")
            own[name] = (path, entry.get(section))
        merged |= {name: entry for name, entry in own.items() if name not in merged}
    return merged


def _find(files: _Files, section: str, name: str, shape: type[S]) -> tuple[S, Place]:
    entries = _entries(files, section)
    if name not in entries:
        raise BerthError(f"{_names(files)} has no {section} {name!r} ({_choices(entries)})")
    path, entry = entries[name]
    place = Place(f"{section} {name!r} in {path}", path.absolute().parent)
    return convert(entry, shape, place.label), place


def _names(files: _Files) -> str:
    return " + ".join(map(str, files))


def _choices(names: Iterable[str]) -> str:
    return "it has " + (one_line(", ".join(names)) or "none")
