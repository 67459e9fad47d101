"""`berth webhook`, which is the chart's own and not a supported interface."""

from typing import Annotated

import typer

from scheduler.cli.logs import LogFormat
from scheduler.cli.options import Logs, TlsCertificate, TlsKey
from scheduler.cli.serving import prepare_process
from scheduler.cli.words import UsageError
from scheduler.server.exposure import resolve_monitoring


def webhook(
    route: Annotated[
        str, typer.Option(help="JSON: the schedulerName, nodeSelector and tolerations to set.")
    ],
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where to serve.")],
    tls_cert_file: TlsCertificate = None,
    tls_private_key_file: TlsKey = None,
    log_format: Logs = LogFormat.TEXT,
) -> None:
    """Route the pods that the API server sends, until stopped. The chart runs this."""
    prepare_process(log_format)
    exposure = resolve_monitoring(listen, tls_cert_file, tls_private_key_file)
    if exposure is None or exposure.tls is None:
        raise UsageError("a webhook needs --tls-cert-file and --tls-private-key-file")

    import uvloop

    from scheduler.server.webhook import parse_route, serve

    uvloop.run(serve(parse_route(route), exposure))
