"""`berth simulate`."""

import gc
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from scheduler.cli.options import (
    Context,
    Format,
    Kubeconfig,
    Output,
    PluginSources,
    Seed,
    complete_presets,
)
from scheduler.cli.sources import Filenames, From, Namespace
from scheduler.cli.words import UsageError
from scheduler.config.presets import PRESETS

LEFT_BEHIND = 3  # the exit status; errors have 1, and usage 2
MAX_VARIANTS = 8

_ALL = "all"


def simulate(
    filename: Filenames = None,
    add_nodes: Annotated[
        list[str] | None,
        typer.Option(metavar="NODE=COUNT", help="Adds so many like this one. May be repeated."),
    ] = None,
    drain: Annotated[
        list[str] | None,
        typer.Option(metavar="NODE|SELECTOR", help="Such as n7, or pool=old. May be repeated."),
    ] = None,
    lose_zone: Annotated[
        list[str] | None, typer.Option(metavar="ZONE", help="Its nodes fail. May be repeated.")
    ] = None,
    trace: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Pods with arrivals and durations.")
    ] = None,
    nodes: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Empty nodes, in place of a cluster.")
    ] = None,
    config: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A KubeSchedulerConfiguration. Repeat it to compare."),
    ] = None,
    preset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"{', '.join(PRESETS)} or {_ALL}. Repeat it to compare.",
            autocompletion=lambda: [*complete_presets(), (_ALL, "Compares them.")],
        ),
    ] = None,
    plugin: PluginSources = None,
    seed: Seed = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also writes a page of HTML with plots.")
    ] = None,
    namespace: Namespace = None,
    files: From = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    output: Format = Output.TABLE,
) -> None:
    """Rehearse a change on a virtual clock. Exits with 3 if it leaves pods pending or lost."""
    if nodes and (files or kubeconfig or context):
        raise UsageError("--nodes stands in for a cluster: drop --from, --kubeconfig and --context")
    presets = _expanded(preset or [])
    if len(config or [None]) * max(len(presets), 1) > MAX_VARIANTS:
        raise UsageError(f"--config and --preset make more than {MAX_VARIANTS} variants")
    gc.set_threshold(100_000)  # or it would walk 150,000 pods many times over

    from scheduler.adapters.kube.credentials import kubeconfig_files
    from scheduler.adapters.objects.splitting import files_in
    from scheduler.adapters.output_files import replacing
    from scheduler.cli.simulate_output import print_as_json, print_comparison
    from scheduler.cli.simulate_request import Request

    inputs = [
        *files_in([*(filename or ()), *(files or ())], subfolders=True),
        *filter(None, (trace, nodes, *(config or ()), *map(Path, plugin or ()))),
        *kubeconfig_files(kubeconfig),
    ]
    with replacing(report, inputs) if report else nullcontext() as page:
        request = Request(config or [], presets, plugin or [])
        request.read_cluster(nodes, files, kubeconfig, context, namespace)
        request.read_scenario(filename, trace, add_nodes or [], lose_zone or [], drain or [])
        comparison = request.run(seed)
        if page is not None:
            from scheduler.cli.simulate_report import render

            page.write(render(comparison, request.description).encode())
    print_as_json(comparison) if output is Output.JSON else print_comparison(comparison)
    if not all(each.result.ok for each in comparison.variants):
        raise typer.Exit(LEFT_BEHIND)


def _expanded(presets: list[str]) -> list[str]:
    names = (each for name in presets for each in (_all() if name.lower() == _ALL else [name]))
    return list(dict.fromkeys(names))


def _all() -> list[str]:
    """A simulation has no measured use, so the presets that go by it are left out."""
    from scheduler.config.registry import OPTIONAL
    from scheduler.framework.measuring import ReadsUsage

    classes = {name: each.implementation or object for name, each in OPTIONAL.items()}
    measuring = {name for name, each in classes.items() if issubclass(each, ReadsUsage)}
    return [name for name, preset in PRESETS.items() if measuring.isdisjoint(preset.enabled)]
