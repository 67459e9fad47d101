"""What `berth capacity` prints."""

from collections.abc import Sequence

import msgspec

from scheduler.analysis.capacity.compaction import Compaction, Unmoved
from scheduler.analysis.capacity.headroom import Headroom
from scheduler.analysis.completeness import split_warning
from scheduler.cli.options import Output
from scheduler.cli.tables import print_json, print_line, print_table
from scheduler.model.amounts import counted, noun

_MAX_ROWS = 10


def print_headroom(room: Headroom, caveats: list[str], output: Output) -> None:
    warning, others = split_warning(caveats)
    caveats = [*warning, *room.caveats, *others]
    if output is Output.JSON:
        print_json(msgspec.structs.replace(room, caveats=caveats))
        return
    caveats = _print_warning(caveats)
    subject = f"like {room.name}" if room.kind == "Pod" else f"of the {room.kind} {room.name}"
    if room.copies:
        pods, nodes = counted(room.copies, "more pod"), counted(len(room.by_node), "node")
        verb = "fits" if room.copies == 1 else "fit"
        print_line(f"{'At least ' * room.is_cut_short}{pods} {subject} {verb}, on {nodes}.")
    else:
        print_line(f"No more pods {subject} fit.")
    if room.is_cut_short:
        print_line("The count stopped there; --max sets how far it goes.")
    _print_rows(
        ("WHAT STOPS THE NEXT", "NODES", "THAT TOOK COPIES"),
        [(e.reason, f"{e.nodes:,}", f"{e.nodes_with_copies:,}") for e in room.limits],
    )
    if any(room.by_zone):
        zones = [(zone or "<none>", f"{copies:,}") for zone, copies in room.by_zone.items()]
        _print_rows(("ZONE", "COPIES"), zones)
    _print_rows(("NODE", "COPIES"), [(node, f"{n:,}") for node, n in room.by_node.items()])
    _print_paragraph(caveats)


def print_compaction(found: Compaction, caveats: list[str], output: Output) -> None:
    if output is Output.JSON:
        print_json(msgspec.to_builtins(found) | {"caveats": caveats})
        return
    caveats = _print_warning(caveats)
    nodes = counted(found.nodes, "node")
    if found.trials:
        print_line(f"Today's pods would fit on {found.needed:,} of the {nodes}.")
        least, most = min(found.trials), max(found.trials)
        spread = f"from {least:,} to {most:,}" if least < most else f"{most:,} each"
        within = f", to within {found.precision:,}" if found.precision > 1 else ""
        trials = counted(len(found.trials), "trial")
        print_line(f"That is the 90th percentile of {trials}, which took {spread}{within}.")
    else:
        pods = counted(len(found.unplaced), "pod")
        print_line(f"No node can be spared: a repack on all {nodes} leaves {pods} without room.")
    if found.lower_bound_resource:
        resource = noun(found.lower_bound_resource)
        print_line(
            f"Even the roomiest nodes would take {found.lower_bound:,}, for the {resource} alone."
        )
    _print_rows(
        ("WHAT STOPS THE SHRINKING", "TRIALS"),
        [(reason, f"{trials:,}") for reason, trials in found.limits.items()],
    )
    _print_pods("POD WITHOUT ROOM", found.unplaced)
    _print_pods("POD THAT STAYS", found.staying)
    _print_paragraph([*_accounts(found), *caveats])


def _print_warning(caveats: list[str]) -> list[str]:
    """Gives the other caveats."""
    warning, others = split_warning(caveats)
    for text in warning:
        print_line(text)
        print_line()
    return others


def _accounts(found: Compaction) -> list[str]:
    lines = [f"Repacked: {counted(found.repacked_pods, 'pod')}, of which none may stay pending."]
    if found.node_pods:
        lines.append(
            f"Going with their nodes: {counted(found.node_pods, 'DaemonSet or static pod')}."
        )
    if found.kept_nodes:
        kept = counted(found.kept_nodes, "node")
        lines.append(f"Always kept: {kept}, of the control plane or with a pod that stays.")
    if pending := found.pending:
        names = ", ".join(pending[:3]) + ", ..." * (len(pending) > 3)
        lines.append(f"Left out: {counted(len(pending), 'pod')} pending today ({names}).")
    if found.leaving_pods:
        leaving = counted(found.leaving_pods, "pod")
        lines.append(f"Left out: {leaving} terminating, or on a node that is gone.")
    return lines


def _print_pods(title: str, pods: list[Unmoved]) -> None:
    _print_rows((title, "NODE", "WHY"), [(each.pod, each.node, each.reason) for each in pods])


def _print_rows(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    if rows:
        print_line()
        print_table([header, *rows[:_MAX_ROWS]])
    if len(rows) > _MAX_ROWS:
        print_line(f"and {len(rows) - _MAX_ROWS:,} more, which -o json lists")


def _print_paragraph(lines: list[str]) -> None:
    for line in ["", *lines] if lines else ():
        print_line(line)
