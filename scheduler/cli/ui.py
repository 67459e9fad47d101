"""`berth ui`."""

import gc
import logging
from typing import Annotated

import typer

from scheduler.cli.judging import JudgeBy, open_world
from scheduler.cli.logs import LogFormat
from scheduler.cli.options import (
    Context,
    Kubeconfig,
    PluginSources,
    Preset,
    Prometheus,
    PrometheusConfig,
)
from scheduler.cli.serving import prepare_process
from scheduler.cli.sources import From, read_cluster, refuse_use_with_files
from scheduler.server.exposure import PAGE_ADDRESS, resolve_loopback

_QUIET_SECONDS = 60.0


def ui(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve, on loopback. Port 0 is any.")
    ] = PAGE_ADDRESS,
    files: From = None,
    config: JudgeBy = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    prometheus: Prometheus = None,
    prometheus_config: PrometheusConfig = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="List only its pending pods.")
    ] = None,
) -> None:
    """Serve a read-only page of the nodes, the pending pods and why they wait."""
    prepare_process(LogFormat.TEXT)
    logging.root.setLevel(logging.WARNING)
    logging.getLogger("scheduler.adapters.kube.outage").addFilter(_Seldom())
    exposure = resolve_loopback(listen)

    import uvloop

    from scheduler.adapters.kube.credentials import Credentials, load_credentials
    from scheduler.adapters.usage.choosing import read_usage_settings
    from scheduler.model.snapshot import Snapshot
    from scheduler.server.page.service import serve

    refuse_use_with_files(files, prometheus, prometheus_config)
    usage = read_usage_settings(prometheus, prometheus_config)
    source: Credentials | str
    if files:
        snapshot, _ = read_cluster(files, kubeconfig, context, namespace)
        source = ", ".join(file.name or str(file) for file in files)
    else:
        snapshot, source = Snapshot(0.0), load_credentials(kubeconfig, context)
    world = open_world(snapshot, config, preset, plugin, is_followed=True)
    gc.freeze()
    uvloop.run(serve(world, source, usage, namespace, exposure, _announce))


class _Seldom(logging.Filter):
    """An outage ends some thirty watches, and one line says enough."""

    _passed_at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.created - self._passed_at < _QUIET_SECONDS:
            return False
        self._passed_at = record.created
        return True


def _announce(url: str) -> None:
    print(f"The page is at {url} until you press Ctrl-C.", flush=True)
