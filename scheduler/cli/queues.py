"""`berth queues`."""

import gc
from typing import TYPE_CHECKING

from scheduler.cli.judging import JudgeBy, open_world
from scheduler.cli.options import Context, Format, Kubeconfig, Output, PluginSources, Preset
from scheduler.cli.sources import From, read_cluster
from scheduler.cli.tables import print_json, print_line, print_table
from scheduler.model.errors import BerthError

if TYPE_CHECKING:
    from scheduler.analysis.queues.lines import Line
    from scheduler.analysis.queues.overview import QueueOverview

_TITLES = ("QUEUE", "WEIGHT", "SHARE", "PENDING", "RESOURCE", "USED", "GUARANTEED", "MAX")


def queues(
    config: JudgeBy = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    files: From = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    output: Format = Output.TABLE,
) -> None:
    """Show the tree of queues: what each uses, may use and has waiting."""
    gc.disable()  # as for `berth explain`

    from scheduler.analysis.queues.lines import lines_of
    from scheduler.analysis.queues.overview import queue_overview, reports_of
    from scheduler.model.snapshot import NOT_GIVEN, QUEUE_KIND

    snapshot, _ = read_cluster(files, kubeconfig, context, None)
    why = snapshot.missing.get(QUEUE_KIND, NOT_GIVEN)
    if why != NOT_GIVEN and not snapshot.of(QUEUE_KIND):
        raise BerthError(f"cannot read queues.berth.dev: {why}")
    world = open_world(snapshot, config, preset, plugin)
    found = queue_overview(world, reports := reports_of(world))
    if output is Output.JSON:
        print_json(found)
    else:
        _print(found, [lines_of(each, world.cluster.shares) for each in reports])
    gc.freeze()


def _print(found: "QueueOverview", lines: "list[list[Line]]") -> None:
    from scheduler.analysis.queues.lines import NONE, percent

    rows: list[tuple[str, ...]] = []
    for queue, own in zip(found.queues, lines, strict=True):
        weight = f"{queue.weight:,}" if queue.is_usable else NONE
        share = percent(queue.share) if queue.is_usable else NONE
        head = "  " * queue.depth + queue.name, weight, share, f"{queue.pending:,}"
        for line in own:
            rows.append((*head, line.resource, line.used, line.guaranteed, line.max))
            head = "", "", "", ""
    problems = [(q.name, each.reason, each.message) for q in found.queues for each in q.problems]
    refused = [(f"{each.pod_count:,}", each.pods[0], each.cause) for each in found.refused]
    tables = [
        [titles, *body]
        for titles, body in (
            (_TITLES, rows),
            (("QUEUE", "PROBLEM", "CAUSE"), problems),
            (("PODS", "OLDEST", "PENDING BECAUSE"), refused),
        )
        if body
    ]
    for at, table in enumerate(tables):
        if at:
            print_line()
        print_table(table)
    if tables and found.caveats:
        print_line()
    for text in found.caveats:
        print_line(text)
