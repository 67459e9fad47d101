"""The names that the shell offers. Whatever goes wrong, there are just none."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials, kubeconfig_files, load_credentials
from scheduler.adapters.kube.envelopes import read_stub
from scheduler.adapters.kube.kubeconfig import context_names
from scheduler.adapters.kube.paging import Pager
from scheduler.adapters.objects.dumps import Dump
from scheduler.adapters.objects.listings import Listing
from scheduler.adapters.objects.splitting import files_in
from scheduler.model.errors import BerthError
from scheduler.model.snapshot import Snapshot, dig

TIMEOUT_SECONDS = 2.0
MAX_FILE_BYTES = 4 << 20

_FAILURES = (BerthError, OSError)  # a TimeoutError is an OSError
_PENDING = "spec.nodeName=,status.phase=Pending"


def contexts(ctx: Any) -> list[str]:
    with suppress(*_FAILURES):
        return context_names(kubeconfig_files(_kubeconfig(ctx)))
    return []


def namespaces(ctx: Any) -> list[str]:
    with suppress(*_FAILURES):
        if snapshot := _from_files(ctx):
            of_pods = {key.partition("/")[0] for key in snapshot.of("Pod")}
            return sorted(of_pods.union(snapshot.of("Namespace")))
        return asyncio.run(_listed(_credentials(ctx), Listing("Namespace")))
    return []


def nodes(ctx: Any) -> list[str]:
    with suppress(*_FAILURES):
        if snapshot := _from_files(ctx):
            return list(snapshot.of("Node"))
        return asyncio.run(_listed(_credentials(ctx), Listing("Node")))
    return []


def pending_pods(ctx: Any) -> list[str]:
    namespace = _given(ctx, "--namespace")
    with suppress(*_FAILURES):
        if snapshot := _from_files(ctx):
            return [
                key.partition("/")[2]
                for key in snapshot.of("Pod")
                if key.startswith(f"{namespace or 'default'}/")
                and not dig(snapshot.get("Pod", key), "spec", "nodeName")
            ]
        credentials = _credentials(ctx)
        listing = Listing("Pod", _PENDING, namespace or credentials.namespace)
        return asyncio.run(_listed(credentials, listing))
    return []


def _given(ctx: Any, flag: str) -> Any:
    return next((ctx.params.get(p.name) for p in ctx.command.params if flag in p.opts), None)


def _kubeconfig(ctx: Any) -> Path | None:
    path = _given(ctx, "--kubeconfig")
    return _expanded(path) if path else None


def _expanded(path: str | Path) -> Path:
    """The shell has not done so yet."""
    with suppress(RuntimeError):
        return Path(path).expanduser()
    return Path(path)


def _credentials(ctx: Any) -> Credentials:
    return load_credentials(_kubeconfig(ctx), _given(ctx, "--context"))


def _from_files(ctx: Any) -> Snapshot | None:
    if not (given := _given(ctx, "--from")):
        return None
    files = files_in(map(_expanded, given), subfolders=True)
    if not all(map(Path.is_file, files)) or sum(f.stat().st_size for f in files) > MAX_FILE_BYTES:
        return Snapshot(0)
    return Dump(files, _given(ctx, "--namespace") or "default").snapshot


async def _listed(credentials: Credentials, listing: Listing) -> list[str]:
    """Those that come in time."""
    names: list[str] = []
    with suppress(TimeoutError):
        async with asyncio.timeout(TIMEOUT_SECONDS), ApiClient(credentials) as client:
            async for page in Pager(client, listing.path, listing.field_selector).pages():
                names += [read_stub(item).metadata.name for item in page.items or ()]
    return names
