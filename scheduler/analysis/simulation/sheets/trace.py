"""A trace: a pod on each row, with when it arrives and how long it runs."""

import re
from functools import cache, partial

import msgspec

from scheduler.analysis.simulation.scenario import Arrival
from scheduler.analysis.simulation.sheets.columns import GPU_MODEL, RESOURCES, SECONDS, Field
from scheduler.analysis.simulation.sheets.gangs import Gang, read_gangs
from scheduler.analysis.simulation.sheets.names import (
    Pairs,
    parse_label_value,
    parse_name,
    parse_pairs,
    refuse_repeats,
)
from scheduler.analysis.simulation.sheets.quantities import Numbers
from scheduler.analysis.simulation.sheets.sheet import Sheet
from scheduler.analysis.simulation.sheets.times import Moment, Times
from scheduler.config.schema import DEFAULT_SCHEDULER
from scheduler.model.amounts import quantity
from scheduler.model.gangs import membership
from scheduler.model.pod import DURATION, Pod, parse_pod
from scheduler.model.requests import Amounts
from scheduler.model.snapshot import Document

MAX_ROWS = 500_000

_SERIAL_DATES = range(40_000, 55_000)  # days since 1900, from 2009 to 2050
_FIELDS = (
    Field("name", ("name", "pod", "podname")),
    Field("namespace", ("namespace",)),
    Field("arrival", ("arrival", "arrivaltime", "creationtime"), SECONDS),
    Field("duration", ("duration", "runtime"), SECONDS),
    Field("end", ("end", "endtime", "deletiontime"), SECONDS),
    Field("priority", ("priority",)),
    Field("labels", ("labels",)),
    Field("selector", ("nodeselector",)),
    Field("models", ("gpumodel", "gpuspec")),
    Field("scheduler", ("schedulername",)),
    Field("gang", ("gang",)),
    Field("size", ("gangsize",)),
    Field("limit", ("timelimit",), SECONDS),
    *RESOURCES,
)


def parse_trace(text: str, source: str, namespace: str) -> tuple[list[Arrival], list[str]]:
    """The pods in order of arrival, and notes for the user."""
    sheet = Sheet(text, source, _FIELDS, MAX_ROWS)
    numbers = Numbers(sheet)
    times = Times(sheet, numbers)
    namespaces = [each or namespace for each in sheet.values("namespace", parse_label_value)]
    names = [name or f"pod-{n}" for n, name in enumerate(sheet.values("name", parse_name), 1)]
    keys = [f"{each}/{name}" for each, name in zip(namespaces, names, strict=True)]
    refuse_repeats(sheet, list(enumerate(keys)))
    shapes = map(
        cache(_shape),
        namespaces,
        numbers.resources(),
        sheet.values("priority", partial(numbers.whole, least=-(2**31), most=2**31 - 1)),
        sheet.values("labels", parse_pairs),
        sheet.values("selector", parse_pairs),
        sheet.values("models", _parse_models),
        sheet.values("scheduler", parse_name),
        read_gangs(sheet, numbers, namespaces),
        sheet.values("limit", partial(_parse_limit, times, _unit(sheet, "limit"))),
    )
    starts, durations = _read_times(sheet, times)
    arrivals = sorted(map(Arrival, starts, durations, names, shapes), key=lambda each: each.at)
    return arrivals, sheet.notes()


def _read_times(sheet: Sheet, times: Times) -> tuple[list[float], list[float | None]]:
    """Arrivals count from the first."""
    unit = partial(_unit, sheet)
    arrivals = sheet.values("arrival", partial(times.moment, unit("arrival")))
    ends = sheet.values("end", partial(times.moment, unit("end")))
    durations = sheet.values("duration", partial(times.length, unit("duration")))
    if sheet.column("arrival") and None in arrivals:
        sheet.refuse_cell(arrivals.index(None), "arrival", "it is empty")
    starts = [each or Moment(0.0, is_date=False) for each in arrivals]
    for index, (start, end, duration) in enumerate(zip(starts, ends, durations, strict=True)):
        if start.is_date != starts[0].is_date:
            sheet.refuse_cell(index, "arrival", "some arrivals are dates, and some are not")
        if end is None or duration is not None:
            continue
        if end.is_date != start.is_date:
            sheet.refuse_cell(index, "end", "of the arrival and the end, only one is a date")
        if end.seconds < start.seconds:
            sheet.refuse_cell(index, "end", "the pod ends before it arrives")
        durations[index] = end.seconds - start.seconds
    first = min(starts).seconds
    could_be_days = all(int(each.seconds) in _SERIAL_DATES for each in starts)
    if (
        could_be_days
        and not unit("arrival")
        and re.fullmatch("[0-9., ]+", sheet.texts("arrival")[0])
    ):
        problem = (
            "these could be seconds, or a spreadsheet's dates; put (s) or (days) in the headers"
        )
        sheet.refuse_cell(0, "arrival", problem)
    return [each.seconds - first for each in starts], durations


def _unit(sheet: Sheet, name: str) -> str:
    return column.unit if (column := sheet.column(name)) else ""


def _parse_limit(times: Times, unit: str, text: str) -> str:
    """As an annotation has it."""
    if (seconds := times.length(unit, text)) < 0.001:
        raise ValueError("is not a time limit; leave the cell empty for none")
    return f"{seconds:.3f}s"


def _parse_models(text: str) -> tuple[str, ...]:
    return tuple(parse_label_value(each.strip()) for each in text.split("|"))


def _shape(
    namespace: str,
    amounts: Amounts,
    priority: int | None,
    labels: Pairs | None,
    selector: Pairs | None,
    models: tuple[str, ...] | None,
    scheduler: str | None,
    gang: Gang | None,
    limit: str | None,
) -> Pod:
    requests = {resource: quantity(resource, amount) for resource, amount in amounts}
    spec: Document = {
        "containers": [{"resources": {"requests": requests}}],
        "priority": priority,
        "nodeSelector": dict(selector or ()),
        "schedulerName": scheduler or DEFAULT_SCHEDULER,
    }
    if models:
        term = {"matchExpressions": [{"key": GPU_MODEL, "operator": "In", "values": models}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        spec["affinity"] = {"nodeAffinity": required}
    metadata: Document = {"namespace": namespace, "labels": dict(labels or ())}
    annotations = metadata["annotations"] = {DURATION: limit} if limit else {}
    if gang:  # as a Job's, so that those that have succeeded count for one that comes back
        annotations |= {membership.NAME: gang.name, membership.SIZE: str(gang.size)}
        owner = {"kind": "Job", "name": gang.name, "uid": f"{namespace}/{gang.name}"}
        metadata["ownerReferences"] = [owner | {"apiVersion": "batch/v1", "controller": True}]
    return parse_pod(msgspec.json.encode({"metadata": metadata, "spec": spec}))
