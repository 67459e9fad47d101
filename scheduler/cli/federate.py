"""`berth federate`."""

import gc
from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.cli.logs import LogFormat
from scheduler.cli.options import (
    Context,
    Kubeconfig,
    Logs,
    MonitoringAddress,
    TlsCertificate,
    TlsKey,
)
from scheduler.cli.serving import prepare_process
from scheduler.cli.words import UsageError
from scheduler.model.duration import typed_seconds
from scheduler.server.exposure import Exposure, resolve_monitoring

if TYPE_CHECKING:
    from scheduler.operators.federation.service import Federation


class StrategyName(StrEnum):
    """The chooser's own needs NumPy, which `--help` should not wait for."""

    SPREAD = "spread"
    PACK = "pack"


def federate(
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace",
            "-n",
            help="Where its Lease and the members' Secrets are. Otherwise the context's.",
        ),
    ] = None,
    strategy: Annotated[
        StrategyName,
        typer.Option(case_sensitive=False, help="Prefer the emptiest member, or the fullest."),
    ] = StrategyName.SPREAD,
    start_timeout: Annotated[
        str,
        typer.Option(metavar="DURATION", help="Withdraw a copy that has not started by then."),
    ] = "5m",
    trust_kubeconfigs: Annotated[
        bool,
        typer.Option(
            "--trust-kubeconfigs",
            help="Let members' kubeconfigs run commands and read files on this machine.",
        ),
    ] = False,
    listen: MonitoringAddress = None,
    tls_cert_file: TlsCertificate = None,
    tls_private_key_file: TlsKey = None,
    log_format: Logs = LogFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Send each federated Job of this cluster to a member that can run it, until stopped."""
    prepare_process(log_format)
    exposure = resolve_monitoring(listen, tls_cert_file, tls_private_key_file)
    seconds = typed_seconds(start_timeout)
    if seconds is None or seconds <= 0:
        raise UsageError(f"--start-timeout is {start_timeout[:40]!r}; give a duration such as 5m")

    import uvloop

    from scheduler.adapters.kube.credentials import load_credentials
    from scheduler.analysis.federation.choosing import Strategy
    from scheduler.config.election import why_no_namespace
    from scheduler.operators.federation.service import Options, serve

    credentials = load_credentials(kubeconfig, context)
    namespace = (namespace or "").strip() or credentials.namespace
    if why := why_no_namespace(namespace):
        raise UsageError(why)
    options = Options(namespace, Strategy(strategy.value), seconds, trust_kubeconfigs)
    gc.freeze()
    uvloop.run(serve(credentials, options, partial(_monitored, exposure) if exposure else None))


def _monitored(exposure: Exposure, federation: "Federation") -> AbstractAsyncContextManager[None]:
    from scheduler.server.access import Access
    from scheduler.server.federation_metrics import FederationExposition
    from scheduler.server.monitor_thread import serving
    from scheduler.server.monitoring import Monitoring

    hub = federation.client
    exposition = FederationExposition(hub, federation.lease, federation.feed, federation.keeper)
    return serving(exposure, Monitoring(federation, exposition, Access(hub, exposure)))
