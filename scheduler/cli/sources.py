"""Where the commands that only read get their cluster and their manifests."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from scheduler.model.snapshot import Manifest, Snapshot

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
    files: list[Path] | None, kubeconfig: Path | None, context: str | None, namespace: str | None
) -> tuple["Snapshot", str]:
    """The cluster, from the files if there are any, and the namespace in effect."""
    if files:
        return _read_files(files, namespace or "default"), namespace or "default"
    import asyncio

    from scheduler.adapters.kube.credentials import load_credentials
    from scheduler.adapters.objects.cluster import take_snapshot

    credentials = load_credentials(kubeconfig, context)
    namespace = namespace or credentials.namespace
    return asyncio.run(take_snapshot(credentials, namespace)), namespace


def _read_files(files: list[Path], namespace: str) -> "Snapshot":
    from scheduler.adapters.objects.dumps import Dump

    return Dump(files, namespace).snapshot


def read_manifests(paths: list[Path] | None) -> list["Manifest"]:
    from scheduler.adapters.objects.manifests import load_manifests

    return load_manifests(paths or [])


def complete_pods(ctx: typer.Context, incomplete: str) -> list[str]:
    """Pending pods' names, for an argument's `autocompletion`."""
    return []
