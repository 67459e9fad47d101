"""From the paths that a user gives to batches of objects, whatever form each file has."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from scheduler.adapters.objects.batch import Batch
from scheduler.adapters.objects.json_batches import MalformedError, json_batches
from scheduler.adapters.objects.yaml_batches import yaml_batches
from scheduler.config.yaml_values import FlawError
from scheduler.model.errors import BerthError

MAX_FILES = 100_000

_SUFFIXES = tuple(f".{name}{zipped}" for name in ("yaml", "yml", "json") for zipped in ("", ".gz"))
_JSON = re.compile(rb'\s*(?:\[\s*)?(?:\{\s*["}]|\[|\]|\{\s*\Z)')
_RETRIED_AS_YAML_BYTES = 8 << 20
_TABLE = re.compile(rb"\s*(?:NAMESPACE|NAME|LAST SEEN)(?: {2,}|\t)[A-Z]")
_DESCRIPTION = re.compile(rb"\s*Name: {2,}\S+\n(?:Namespace|Roles|Labels): ")
_LOGS = re.compile(rb"^==== START logs for .*?(?:==== END logs for [^\n]*|\Z)", re.M | re.S)


def files_in(paths: Iterable[Path], *, subfolders: bool) -> list[Path]:
    """A folder gives its YAML and JSON files, by name, without the hidden ones."""
    files = []
    for path in paths:
        if str(path) == "-" or not os.path.isdir(path):  # noqa: PTH112 (Path's may raise)
            files.append(path)
            continue
        before = len(files)
        for file in _walk(path, subfolders):
            files.append(file)
            if len(files) > MAX_FILES:
                raise BerthError(f"{path} holds more than {MAX_FILES:,} files")
        if len(files) == before:
            hint = "" if subfolders else "; subfolders are not read"
            raise BerthError(f"{path} holds no .yaml, .yml or .json file{hint}")
    return files


def unread_subfolders(paths: Iterable[Path]) -> list[Path]:
    return [
        entry
        for path in paths
        if str(path) != "-" and path.is_dir()
        for entry in _entries(path)
        if entry.is_dir() and os.access(entry, os.R_OK) and any(_walk(entry, subfolders=False))
    ]


def _walk(folder: Path, subfolders: bool) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.is_dir():
            if subfolders and not entry.is_symlink():
                yield from _walk(entry, subfolders)
        elif entry.name.lower().endswith(_SUFFIXES):
            yield entry


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        raise BerthError(f"cannot read {folder}: {error.strerror}") from None


def split(
    data: bytes, source: str, on_item: Callable[[int], None] = lambda _: None
) -> Iterator[Batch]:
    """`on_item` hears how far a list in YAML has been read."""
    if _TABLE.match(data) or _DESCRIPTION.match(data):
        form = "the table that `kubectl get`" if _TABLE.match(data) else "what `kubectl describe`"
        raise BerthError(f"{source} is {form} prints; use `kubectl get` with -o yaml or -o json")
    try:
        yield from (
            _json_or_yaml(data) if _JSON.match(data) else yaml_batches(_without_logs(data), on_item)
        )
    except FlawError as flaw:
        raise BerthError(f"{source}, {flaw}") from None


def _json_or_yaml(data: bytes) -> list[Batch]:
    try:
        return json_batches(data)
    except MalformedError:
        if (cleaned := _without_logs(data)) is not data:
            return json_batches(cleaned)
        if len(data) > _RETRIED_AS_YAML_BYTES:
            raise
    return list(yaml_batches(data))


def _without_logs(data: bytes) -> bytes:
    """`kubectl cluster-info dump` prints containers' logs between its lists."""
    if b"\n==== START logs for " not in data:
        return data
    return _LOGS.sub(lambda logs: b"\n" * logs[0].count(b"\n"), data)
