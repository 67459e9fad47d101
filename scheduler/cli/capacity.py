"""`berth capacity`."""

import gc
from typing import Annotated

import typer

from scheduler.cli.judging import JudgeBy, open_world
from scheduler.cli.options import (
    Context,
    Format,
    Kubeconfig,
    Output,
    PluginSources,
    Preset,
)
from scheduler.cli.progress import progress
from scheduler.cli.sources import Filenames, From, Namespace, read_cluster, read_manifests
from scheduler.cli.words import UsageError

MAX_COPIES = 1_000_000  # as in the analysis, which is slow to import
MAX_TRIALS = 1000


def capacity(
    target: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[POD | TYPE/NAME]",
            help="What to count copies of: in the cluster, or among the manifests of -f.",
            show_default=False,
        ),
    ] = None,
    filename: Filenames = None,
    most: Annotated[
        int | None,
        typer.Option("--max", metavar="N", min=1, max=MAX_COPIES, help="Stop at this many copies."),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=MAX_TRIALS,
            help="Orders of nodes to try. Otherwise 11, or 3 above 20,000 pods.",
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="For those orders, and for ties.")
    ] = 0,
    namespace: Namespace = None,
    config: JudgeBy = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    files: From = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    output: Format = Output.TABLE,
) -> None:
    """Count how many more of a pod fit. With none, find how few nodes would hold today's pods."""
    has_pod = bool(target or filename)
    if has_pod and trials:
        raise UsageError("--trials is for shrinking the cluster, so leave out the pod")
    if not has_pod and (most or namespace):
        raise UsageError(f"{'--max' if most else '-n'} needs a pod's name or -f")
    gc.disable()  # it would walk all pods many times over

    from scheduler.analysis.capacity import compact, headroom
    from scheduler.analysis.capacity.caveats import caveats_for
    from scheduler.analysis.capacity.subject import subject_of
    from scheduler.analysis.completeness import require_nodes
    from scheduler.cli.capacity_output import print_compaction, print_headroom

    manifests = read_manifests(filename) if filename else None
    snapshot, in_effect = read_cluster(files, kubeconfig, context, namespace)
    require_nodes(snapshot)
    subject = subject_of(snapshot, target or [], manifests, in_effect) if has_pod else None
    world = open_world(snapshot, config, preset, plugin, seed=seed)
    gc.freeze()
    gc.enable()
    if subject:
        with progress("Placing copies") as advance:
            room = headroom(world, subject.workload, most, advance, subject.quotas)
        print_headroom(room, caveats_for(world, [room.scheduler_name], subject.caveats), output)
    else:
        with progress("Repacking") as advance:
            compaction = compact(world, trials, seed, advance)
        print_compaction(compaction, caveats_for(world, compaction.scheduler_names), output)
