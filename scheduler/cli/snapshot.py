"""`berth snapshot`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from scheduler.cli.options import Context, Kubeconfig
from scheduler.cli.sources import From, note, read_cluster
from scheduler.model.text import printable


def snapshot(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="Otherwise standard output. A name that ends in .gz is zipped."
        ),
    ] = None,
    keep_annotation: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Keeps one that your plugins read. May be repeated."),
    ] = None,
    files: From = None,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", help="Where to list what you may not list everywhere."),
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Save what scheduling reads, with no environment values, commands or secrets."""
    from scheduler.adapters.kube.credentials import kubeconfig_files
    from scheduler.adapters.objects.scrubbing import Scrubber
    from scheduler.adapters.objects.snapshot_format import encode_snapshot
    from scheduler.adapters.objects.splitting import files_in
    from scheduler.adapters.output_files import replacing
    from scheduler.analysis.gaps import gaps
    from scheduler.model.amounts import counted

    file = None if str(file) == "-" else file
    inputs = [*files_in(files or (), subfolders=True), *kubeconfig_files(kubeconfig)]
    with replacing(file, inputs) if file else nullcontext(sys.stdout.buffer) as output:
        taken, _ = read_cluster(files, kubeconfig, context, namespace)
        Scrubber(keep_annotation or ()).scrub_all(taken)
        output.writelines(encode_snapshot(taken))
    for gap in gaps(taken):
        note(gap)
    if file:
        nodes, pods = (counted(len(taken.of(kind)), kind.lower()) for kind in ("Node", "Pod"))
        print(printable(f"Saved {nodes} and {pods} in {file}."), file=sys.stderr)
