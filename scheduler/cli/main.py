"""The entry point. Commands import their heavy dependencies only when they run."""

import sys

import typer

from scheduler.cli import config, demo, explain, extender, plugins, run, sandbox, ui, webhook
from scheduler.cli.logs import report_error
from scheduler.model.errors import BerthError

app = typer.Typer(
    name="berth",
    help="A Kubernetes scheduler that reaches kube-scheduler's decisions, faster.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(explain.explain)
app.command()(run.run)
app.command()(extender.extender)
app.command()(ui.ui)
app.command()(plugins.plugins)
app.add_typer(config.app, name="config")
app.add_typer(sandbox.app, name="sandbox")
app.command()(demo.demo)
app.command(hidden=True)(webhook.webhook)


def main() -> None:
    try:
        app(prog_name="berth")
    except BerthError as error:
        report_error(error)
        sys.exit(1)
