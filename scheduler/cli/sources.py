"""Where the commands that only read get their cluster and their manifests."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.cli.words import UsageError
from scheduler.model.text import printable

if TYPE_CHECKING:
    from scheduler.adapters.objects.cluster import Sequel
    from scheduler.model.snapshot import Manifest, Snapshot

_SECONDS_BEFORE_COUNTING = 1.0
_SECONDS_BETWEEN_COUNTS = 0.2

From = Annotated[
    list[Path] | None,
    typer.Option(
        "--from",
        metavar="FILE",
        help="A snapshot or `kubectl get -o yaml` output, in place of a cluster. May be repeated.",
    ),
]
Filenames = Annotated[
    list[Path] | None,
    typer.Option("--filename", "-f", help="Manifests: a file, a folder, or - for standard input."),
]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="Otherwise the context's, or default.")
]


def read_cluster(
    files: list[Path] | None,
    kubeconfig: Path | None,
    context: str | None,
    namespace: str | None,
    then: "Sequel | None" = None,
) -> tuple["Snapshot", str]:
    """The cluster, from the files if there are any, and the namespace in effect."""
    if files:
        if kubeconfig or context:
            note("with --from no cluster is asked, so --kubeconfig and --context have no effect")
        return _read_files(files, namespace or "default"), namespace or "default"
    import asyncio

    from scheduler.adapters.kube.credentials import load_credentials
    from scheduler.adapters.objects.cluster import take_snapshot

    credentials = load_credentials(kubeconfig, context)
    namespace = namespace or credentials.namespace
    with _counter() as show:
        return asyncio.run(take_snapshot(credentials, namespace, show, then)), namespace


def refuse_use_with_files(files: list[Path] | None, url: str | None, config: Path | None) -> None:
    if files and (url or config):
        raise UsageError("--from shows no use, since the files are of another time than Prometheus")


def _read_files(files: list[Path], namespace: str) -> "Snapshot":
    from scheduler.adapters.objects.dumps import Dump

    with _counter() as show:
        dump = Dump(files, namespace, show)
    if dump.replaced:
        others = f" and {len(dump.replaced) - 1:,} more" if len(dump.replaced) > 1 else ""
        note(f"given twice, and the later is used: {dump.replaced[0]}{others}")
    if dump.handwritten:
        from scheduler.analysis.handwritten import fill_in_defaults

        fill_in_defaults(dump.snapshot, dump.handwritten)
    return dump.snapshot


def read_manifests(paths: list[Path] | None) -> list["Manifest"]:
    if not paths:
        return []
    from scheduler.adapters.objects.manifests import load_manifests
    from scheduler.adapters.objects.splitting import unread_subfolders

    manifests = load_manifests(paths)
    if unread := [folder for folder in unread_subfolders(paths) if folder not in paths]:
        note(f"subfolders are not read; to include one, add -f {unread[0]}")
    return manifests


def note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)


@contextmanager
def _counter() -> Iterator[Callable[[int], None]]:
    """Shows how many objects have been read, on a terminal and once that takes a while."""
    due, is_shown = time.monotonic() + _SECONDS_BEFORE_COUNTING, False

    def show(count: int) -> None:
        nonlocal due, is_shown
        if time.monotonic() >= due and sys.stderr.isatty():
            due, is_shown = time.monotonic() + _SECONDS_BETWEEN_COUNTS, True
            print(f"\rReading: {count:,} objects so far", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def complete_pods(ctx: typer.Context, incomplete: str) -> list[str]:
    """Pending pods' names, for an argument's `autocompletion`."""
    from scheduler.cli.names import pending_pods

    return [name for name in pending_pods(ctx) if name.startswith(incomplete)]
