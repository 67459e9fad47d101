"""`berth run`."""

from pathlib import Path
from typing import Annotated

import typer

from scheduler.cli.options import Context, Kubeconfig, PluginSources, read_config
from scheduler.cli.serving import connect, prepare_process


def run(
    config: Annotated[
        Path | None,
        typer.Option(help="A KubeSchedulerConfiguration. Without one, serves the name berth."),
    ] = None,
    plugin: PluginSources = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Schedule the pods that name Berth as their scheduler, until stopped."""
    prepare_process()
    loaded = read_config(config, plugin)

    import uvloop

    from scheduler.live.service import serve

    uvloop.run(serve(loaded, connect(loaded, kubeconfig, context)))
