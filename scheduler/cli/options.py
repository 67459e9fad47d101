"""The flags that several commands take, and reading what they name."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.cli.logs import LogFormat
from scheduler.config.presets import PRESETS

if TYPE_CHECKING:
    from scheduler.config.load import Config

MAX_CONFIG_BYTES = 2 * 1024 * 1024


class Output(StrEnum):
    TABLE = "table"
    JSON = "json"


Format = Annotated[Output, typer.Option("--output", "-o", help="The format.")]
Kubeconfig = Annotated[
    Path | None,
    typer.Option(help="Otherwise the configuration's, KUBECONFIG, in-cluster or ~/.kube/config."),
]
Context = Annotated[str | None, typer.Option(help="The kubeconfig context to use.")]
Logs = Annotated[LogFormat, typer.Option(help="How the log on standard error is written.")]
MonitoringAddress = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Where to serve the probes and /metrics.")
]
TlsCertificate = Annotated[Path | None, typer.Option(help="The serving certificate.")]
TlsKey = Annotated[Path | None, typer.Option(help="Its key.")]
PluginSources = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin", metavar="FILE|MODULE", help="Loads the plugins in it. May be repeated."
    ),
]
Prometheus = Annotated[
    str | None,
    typer.Option(
        "--prometheus", metavar="URL", help="Read use from this Prometheus, not the metrics API."
    ),
]
PrometheusConfig = Annotated[
    Path | None,
    typer.Option(
        "--prometheus-config", metavar="FILE", help="Prometheus's URL, queries and credentials."
    ),
]


def complete_presets() -> list[tuple[str, str]]:
    return [(name, preset.summary) for name, preset in PRESETS.items()]


Preset = Annotated[
    str | None,
    typer.Option(
        "--preset",
        metavar="NAME",
        help=f"The plugins that profiles start from: {', '.join(PRESETS)}. The file wins over it.",
        autocompletion=complete_presets,
    ),
]
Seed = Annotated[
    int,
    typer.Option(
        "--seed", metavar="N", min=0, max=2**32 - 1, help="Breaks ties between equal nodes."
    ),
]


def read_config(
    path: Path | None,
    sources: list[str] | None = None,
    default_name: str = "berth",
    preset: str | None = None,
) -> "Config":
    """The configuration in a file, on standard input for `-`, or the default for None."""
    from scheduler.adapters.files import read_standard_input, read_text
    from scheduler.adapters.plugin_sources import find_plugins
    from scheduler.config.load import load_config

    catalogue = find_plugins(sources or ())
    if path is None:
        return load_config(None, catalogue=catalogue, default_name=default_name, preset=preset)
    if str(path) == "-":
        text, source = read_standard_input(MAX_CONFIG_BYTES), "standard input"
    else:
        text, source = read_text(path, MAX_CONFIG_BYTES), str(path)
    return load_config(text, source, catalogue, preset=preset)
