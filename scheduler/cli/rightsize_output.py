"""A report of `berth rightsize` as a table, or as kubectl commands."""

import json
import shlex
from collections.abc import Iterator

from scheduler.analysis.rightsizing.report import Report, ResourceAdvice, Saving, WorkloadAdvice
from scheduler.cli.simulate_wording import duration
from scheduler.cli.tables import print_line, print_table
from scheduler.model.amounts import counted, quantity, rounded
from scheduler.model.requests import CPU, MEMORY

_NONE = "-"


def print_report(report: Report, *, has_namespaces: bool) -> None:
    titles = ["WORKLOAD", "CONTAINER", "RESOURCE", "REQUEST", "LIMIT", "MEDIAN"]
    rows = [[*titles, f"P{report.percentile:g}", "PEAK", "HISTORY", "CONFIDENCE"]]
    remarks: list[str] = []
    for workload in report.workloads:
        name = shown = _name(workload, has_namespaces)
        for each in workload.containers:
            rows.append([shown, each.name, CPU, *_cells(CPU, each.cpu)])
            rows.append(["", "", MEMORY, *_cells(MEMORY, each.memory)])
            shown = ""
        remarks += (f"{name}: {text}." for text in _remarks(workload))
    print_table(rows)
    for lines in (remarks, [*_saved(report.saving), *report.caveats]):
        for line in ("", *lines) if lines else ():
            print_line(line)


def print_patches(report: Report, kubectl_flags: list[str]) -> None:
    """A shell script. All but its commands are comments, in which a line break is spelled out."""
    for text in report.caveats:
        print_line(f"# {text}")
    for workload in report.workloads:
        for text in _remarks(workload):
            print_line(f"# {_name(workload, True)}: {text}.")
        if workload.patch:
            patch = json.dumps(workload.patch, separators=(",", ":"))
            target = ["-n", workload.namespace, "patch", _name(workload, False)]
            print(shlex.join(["kubectl", *kubectl_flags, *target, "-p", patch]))


def _name(workload: WorkloadAdvice, has_namespace: bool) -> str:
    return f"{workload.namespace}/" * has_namespace + f"{workload.kind.lower()}/{workload.name}"


def _cells(resource: str, advice: ResourceAdvice) -> list[str]:
    def change(side: str) -> str:
        both = (getattr(each, side) for each in (advice.present, advice.recommended) if each)
        return " -> ".join(quantity(resource, a) if a else "none" for a in dict.fromkeys(both))

    evidence = [_NONE] * 4
    if use := advice.evidence:
        show = quantity if resource == CPU else rounded
        evidence = [show(resource, each) for each in (use.median, use.percentile, use.peak)]
        evidence.append(duration(use.covered_seconds))
    return [change("request"), change("limit"), *evidence, advice.confidence or _NONE]


def _remarks(workload: WorkloadAdvice) -> Iterator[str]:
    is_advised = False
    for each in workload.containers:
        reasons = {f"the CPU of {each.name}": each.cpu.why_none}
        reasons[f"the memory of {each.name}"] = each.memory.why_none
        is_advised |= not all(reasons.values())
        if each.cpu.why_none == each.memory.why_none:
            reasons = {each.name: each.cpu.why_none}
        yield from (f"no recommendation for {what}: {why}" for what, why in reasons.items() if why)
    yield from workload.warnings
    if workload.why_no_patch and (is_advised or workload.autoscaler):
        yield f"no patch: {workload.why_no_patch}"


def _saved(saving: Saving | None) -> Iterator[str]:
    if saving:
        outcome = f"{abs(saving.saved):,} {'more' if saving.saved < 0 else 'saved'}"
        yield (
            f"Of {counted(saving.nodes, 'node')}, today's pods need {saving.needed_now:,} with "
            f"their present requests and {saving.needed_after:,} with these: {outcome}."
        )
