"""A list of nodes, in place of a cluster."""

from functools import partial

from scheduler.analysis.simulation.scenario import MAX_NODES
from scheduler.analysis.simulation.sheets.columns import GPU_MODEL, RESOURCES, Field
from scheduler.analysis.simulation.sheets.names import (
    parse_label_value,
    parse_name,
    parse_pairs,
    refuse_repeats,
)
from scheduler.analysis.simulation.sheets.quantities import Numbers
from scheduler.analysis.simulation.sheets.sheet import Sheet
from scheduler.model.amounts import quantity
from scheduler.model.errors import BerthError
from scheduler.model.labels import ZONE
from scheduler.model.requests import PODS
from scheduler.model.snapshot import Snapshot

_KUBELETS_MAX_PODS = "110"
_FIELDS = (
    Field("name", ("name", "node", "nodename", "sn")),
    Field("count", ("count",)),
    Field("zone", ("zone",)),
    Field("labels", ("labels",)),
    Field("model", ("gpumodel", "model")),
    Field("slots", ("pods", "maxpods")),
    *RESOURCES,
)


def parse_nodes(text: str, source: str) -> tuple[Snapshot, list[str]]:
    """An empty cluster of these nodes, and notes for the user."""
    sheet = Sheet(text, source, _FIELDS, MAX_NODES)
    numbers = Numbers(sheet)
    counts = sheet.values("count", partial(numbers.whole, least=0, most=MAX_NODES))
    if sum(1 if count is None else count for count in counts) > MAX_NODES:
        raise BerthError(f"{source} has more than the limit of {MAX_NODES:,} nodes")
    rows = zip(
        sheet.values("name", parse_name),
        counts,
        numbers.resources(),
        sheet.values("slots", partial(numbers.whole, least=0, most=10**6)),
        sheet.values("labels", parse_pairs),
        sheet.values("zone", parse_label_value),
        sheet.values("model", parse_label_value),
        strict=True,
    )
    snapshot, named = Snapshot(taken_at=0.0), []
    for index, (given, count, amounts, slots, pairs, zone, model) in enumerate(rows):
        stem = given or f"node-{index + 1}"
        room = {resource: quantity(resource, amount) for resource, amount in amounts}
        room[PODS] = _KUBELETS_MAX_PODS if slots is None else str(slots)
        labels = dict(pairs or ()) | {k: v for k, v in ((ZONE, zone), (GPU_MODEL, model)) if v}
        for name in [stem] if count is None else [f"{stem}-{n + 1}" for n in range(count)]:
            named.append((index, name))
            own = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
            metadata = {"name": name, "uid": f"node-{name}", "labels": own | labels}
            snapshot.put({"kind": "Node", "metadata": metadata, "status": {"allocatable": room}})
    refuse_repeats(sheet, named)
    return snapshot, sheet.notes()
