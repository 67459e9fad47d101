"""`berth explain`."""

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
    Prometheus,
    PrometheusConfig,
)
from scheduler.cli.sources import (
    Filenames,
    From,
    Namespace,
    complete_pods,
    read_cluster,
    read_manifests,
    refuse_use_with_files,
)
from scheduler.cli.tables import print_json
from scheduler.cli.words import UsageError


def explain(
    target: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[POD | TYPE/NAME]",
            help="A pod or a workload. Without one, all pending pods by cause.",
            autocompletion=complete_pods,
            show_default=False,
        ),
    ] = None,
    filename: Filenames = None,
    node: Annotated[str | None, typer.Option(help="Ask about this node alone.")] = None,
    namespace: Namespace = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="The default when no pod is named.")
    ] = False,
    config: JudgeBy = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    prometheus: Prometheus = None,
    prometheus_config: PrometheusConfig = None,
    files: From = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    output: Format = Output.TABLE,
) -> None:
    """Say why a pod is pending, and what would make it fit. Works with any scheduler."""
    if target and filename:
        raise UsageError("give a pod's name or -f, not both")
    if node is not None and not (target or filename):
        raise UsageError("--node needs a pod's name or -f")
    if all_namespaces and (target or filename):
        raise UsageError("-A lists pending pods; for one pod, give its namespace with -n")
    refuse_use_with_files(files, prometheus, prometheus_config)
    gc.disable()  # it would walk 150,000 pods many times over, in a process that ends soon

    from scheduler.analysis.explain import overview
    from scheduler.analysis.explain.manifests import explain_manifests
    from scheduler.analysis.explain.workloads import explain_workload
    from scheduler.analysis.workloads import admit, find_workload
    from scheduler.analysis.world import World
    from scheduler.cli.explain_output import print_explanations, print_overview

    manifests = read_manifests(filename)
    reader = None
    if not files:  # its HTTP client is slow to import
        from scheduler.cli.explain_usage import UsageReader

        reader = UsageReader(prometheus, prometheus_config, target)
    then = reader.read if reader else None
    snapshot, in_effect = read_cluster(files, kubeconfig, context, namespace, then)

    def measured_world() -> World:
        world = open_world(snapshot, config, preset, plugin)
        if reader:
            world.measure(reader.usage)
        return world

    is_json = output is Output.JSON
    if filename:
        admitted = admit(manifests, snapshot, in_effect)
        if not admitted.workloads:
            raise admitted.lacking("no pod or workload")
        items = explain_manifests(measured_world(), admitted, node)
        print_json({"items": items}) if is_json else print_explanations(items, node)
    elif target:
        kind, key = find_workload(snapshot, target, in_effect)
        found = explain_workload(measured_world(), kind, key, node)
        print_json(found) if is_json else print_explanations([found], node)
    else:
        scope = None if all_namespaces else namespace
        causes = overview(measured_world(), scope)
        print_json(causes) if is_json else print_overview(causes, scope)
    gc.freeze()  # or Python would take them apart one by one before it exits
