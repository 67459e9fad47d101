"""`berth extender`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scheduler.cli.logs import LogFormat
from scheduler.cli.options import (
    Context,
    Kubeconfig,
    Logs,
    PluginSources,
    Preset,
    Prometheus,
    PrometheusConfig,
    TlsCertificate,
    TlsKey,
    read_config,
)
from scheduler.cli.serving import connect, prepare_process
from scheduler.cli.words import UsageError
from scheduler.server.exposure import DEFAULT_ADDRESS, Exposure, resolve_exposure

if TYPE_CHECKING:
    from scheduler.config.load import Config

_CLIENT_FILES = {"caFile": "ca.crt", "certFile": "client.crt", "keyFile": "client.key"}
_CLIENT_FOLDER = "/etc/kubernetes/berth"


class Role(StrEnum):
    ADD = "add"
    REPLACE = "replace"


def extender(
    config: Annotated[
        Path | None,
        typer.Option(help="Berth's KubeSchedulerConfiguration. Without one, the default plugins."),
    ] = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    prometheus: Prometheus = None,
    prometheus_config: PrometheusConfig = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve.")
    ] = DEFAULT_ADDRESS,
    print_config: Annotated[
        Role | None,
        typer.Option(
            help="Print kube-scheduler's configuration and exit. Berth's scores add to its own, "
            "or replace them."
        ),
    ] = None,
    tls_cert_file: TlsCertificate = None,
    tls_private_key_file: TlsKey = None,
    client_ca_file: Annotated[
        Path | None, typer.Option(help="The authority that signs kube-scheduler's certificate.")
    ] = None,
    allow_unauthenticated: Annotated[
        bool,
        typer.Option(
            "--allow-unauthenticated",
            help="Serve off loopback without TLS. Whoever reaches the port can bind pods.",
        ),
    ] = False,
    log_format: Logs = LogFormat.TEXT,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Answer kube-scheduler as its extender, until stopped."""
    prepare_process(log_format)
    exposure = resolve_exposure(
        listen,
        tls_cert_file,
        tls_private_key_file,
        client_ca_file,
        allow_unauthenticated=allow_unauthenticated,
    )
    loaded = read_config(config, plugin, default_name="default-scheduler", preset=preset)

    from scheduler.config.extending import extender_settings

    settings = extender_settings(loaded)
    if print_config is not None:
        if context is not None:
            raise UsageError(
                "kube-scheduler cannot be given a context; for --print-config, "
                "name a kubeconfig whose current context is the right one"
            )
        print(_upstream_yaml(loaded, exposure, print_config, kubeconfig), end="")
        return

    import uvloop

    from scheduler.adapters.usage.choosing import read_usage_settings
    from scheduler.server.service import serve

    usage = read_usage_settings(prometheus, prometheus_config)
    uvloop.run(serve(loaded, settings, connect(loaded, kubeconfig, context), exposure, usage))


def _upstream_yaml(
    config: "Config", exposure: Exposure, role: Role, kubeconfig: Path | None
) -> str:
    import yaml

    from scheduler.config.extending import upstream_configuration

    if not exposure.port:
        raise UsageError("--print-config needs the port that Berth will have, not 0")
    connection: dict[str, Any] = {"urlPrefix": exposure.url}
    comments = ["For kube-scheduler --config."]
    if exposure.host.is_unspecified:
        comments.append("Change urlPrefix, unless kube-scheduler shares Berth's host or pod.")
    if exposure.tls is not None:
        files = {field: f"{_CLIENT_FOLDER}/{name}" for field, name in _CLIENT_FILES.items()}
        connection |= {"enableHTTPS": True, "tlsConfig": files}
        comments.append("caFile must have signed --tls-cert-file, and --client-ca-file certFile.")
    # With --config, kube-scheduler reads neither its --kubeconfig nor KUBECONFIG.
    given = kubeconfig or config.kubeconfig or os.environ.get("KUBECONFIG", "").split(os.pathsep)[0]
    path = str(Path(given).absolute()) if given else None
    document = upstream_configuration(config, connection, path, replace_scores=role is Role.REPLACE)
    text: str = yaml.safe_dump(document, sort_keys=False)
    return "".join(f"# {line}\n" for line in comments) + text
