"""The entry point. Commands import their heavy dependencies only when they run."""

import errno
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from scheduler.cli import (
    capacity,
    completion,
    config,
    demo,
    explain,
    extender,
    federate,
    plugins,
    queues,
    rightsize,
    run,
    sandbox,
    simulate,
    snapshot,
    ui,
    webhook,
)
from scheduler.cli.logs import report_error
from scheduler.cli.words import UsageError, read_line, refuse_kubectls_flags
from scheduler.model.errors import BerthError
from scheduler.server.exposure import ExposureError

app = typer.Typer(
    name="berth",
    help="A Kubernetes scheduler that reaches kube-scheduler's decisions, faster.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)
app.command()(explain.explain)
app.command()(capacity.capacity)
app.command()(queues.queues)
app.command()(rightsize.rightsize)
app.command()(snapshot.snapshot)
app.command()(simulate.simulate)
app.command()(run.run)
app.command()(extender.extender)
app.command()(federate.federate)
app.command()(ui.ui)
app.command()(plugins.plugins)
app.add_typer(config.app, name="config")
app.add_typer(sandbox.app, name="sandbox")
app.command()(demo.demo)
app.command()(completion.completion)
app.command(hidden=True)(webhook.webhook)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"berth {version('berth-scheduler')}")
        raise typer.Exit


@app.callback()
def _take_own_flags(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def main(name: str = "berth") -> None:
    root, words = typer.main.get_command(app), sys.argv[1:]
    if words[:1] == [completion.REQUEST]:
        completion.answer(root, words[1:])
        return
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115 (it was closed)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        line = read_line(root, words)
        refuse_kubectls_flags(line)
        try:
            root.main([*line.path, *line.arguments], prog_name=name)
        finally:
            _flush()
    except BerthError as error:
        report_error(error)
        sys.exit(2 if isinstance(error, UsageError | ExposureError) else 1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        report_error(BerthError(f"cannot write: {error.strerror}"))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def kubectl_plugin() -> None:
    main("kubectl berth")


def kubectl_completion() -> None:
    completion.answer(typer.main.get_command(app), sys.argv[1:])


def _flush() -> None:
    """Python would do it at exit, and print a traceback if the reader had gone."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        raise
