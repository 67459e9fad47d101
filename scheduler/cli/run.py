"""`berth run`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from scheduler.cli.logs import LogFormat
from scheduler.cli.options import (
    Context,
    Kubeconfig,
    Logs,
    MonitoringAddress,
    PluginSources,
    Preset,
    Prometheus,
    PrometheusConfig,
    Seed,
    TlsCertificate,
    TlsKey,
    read_config,
)
from scheduler.cli.serving import connect, prepare_process
from scheduler.server.exposure import resolve_monitoring


def run(
    config: Annotated[
        Path | None,
        typer.Option(help="A KubeSchedulerConfiguration. Without one, serves the name berth."),
    ] = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    also_serve: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Another schedulerName for the first profile, such as volcano. May be repeated.",
        ),
    ] = None,
    seed: Seed = 0,
    shadow: Annotated[
        bool,
        typer.Option(
            "--shadow",
            help="Write nothing: follow the other schedulers, and log where Berth would differ.",
        ),
    ] = False,
    prometheus: Prometheus = None,
    prometheus_config: PrometheusConfig = None,
    listen: MonitoringAddress = None,
    tls_cert_file: TlsCertificate = None,
    tls_private_key_file: TlsKey = None,
    log_format: Logs = LogFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Schedule the pods that name Berth as their scheduler, until stopped."""
    prepare_process(log_format)
    exposure = resolve_monitoring(listen, tls_cert_file, tls_private_key_file)
    loaded = read_config(config, plugin, preset=preset).with_seed(seed)
    loaded = loaded.also_serving(also_serve or ())

    import uvloop

    from scheduler.adapters.usage.choosing import read_usage_settings

    usage = read_usage_settings(prometheus, prometheus_config)
    monitor = None
    if exposure is not None:
        from scheduler.server.monitor_thread import monitored

        monitor = partial(monitored, exposure)
    credentials = connect(loaded, kubeconfig, context)
    if shadow:
        from scheduler.live import shadowing

        uvloop.run(shadowing.serve(loaded, credentials, monitor, usage))
    else:
        from scheduler.live.service import serve
        from scheduler.operators.queues.duty import keep_queue_statuses
        from scheduler.operators.resizing.duty import follow_resize_policies

        duties = keep_queue_statuses, follow_resize_policies
        uvloop.run(serve(loaded, credentials, monitor, duties, usage))
