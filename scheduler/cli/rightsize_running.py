"""The steps of `berth rightsize`, from a snapshot to a report."""

import time
from collections.abc import Callable
from typing import NamedTuple

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.objects.listings import why_missing
from scheduler.adapters.usage.source import Source
from scheduler.analysis.explain.wording import some, span
from scheduler.analysis.rightsizing.advising import Adviser
from scheduler.analysis.rightsizing.inventory import POD_SPEC_PATHS, Inventory
from scheduler.analysis.rightsizing.recommending import Rule
from scheduler.analysis.rightsizing.report import Report, Saving, WorkloadAdvice
from scheduler.analysis.rightsizing.saving import saving_of
from scheduler.analysis.workloads import find_workload
from scheduler.analysis.world import World
from scheduler.cli.progress import progress
from scheduler.cli.rightsize_measuring import Measuring, read_autoscalers
from scheduler.cli.sources import note
from scheduler.model.errors import BerthError
from scheduler.model.pod import parse_pod
from scheduler.model.snapshot import KINDS, Snapshot
from scheduler.model.workload import WorkloadKey, workload_of

COUNTING_SECONDS = 60


class Question(NamedTuple):
    namespace: str | None  # None for all
    target: list[str]
    history: float
    sample: float | None
    rule: Rule
    open_world: Callable[[Snapshot], World] | None  # None if no nodes are to be counted


async def answer(
    question: Question, snapshot: Snapshot, client: ApiClient, source: Source
) -> Report:
    namespace, named = question.namespace, None
    if namespace and question.target:
        named = _named(snapshot, question.target, namespace)
        namespace = named.namespace
    unread = [k for k in ("Pod", "LimitRange", *POD_SPEC_PATHS) if _lacks(snapshot, k, namespace)]
    if "Pod" in unread:
        raise BerthError(f"pods are missing: {snapshot.missing['Pod']}")
    inventory = Inventory(snapshot, namespace)
    chosen = sorted(key for key in inventory.subjects if named in (None, key))
    if not chosen:
        what = f"the {named.kind} {named.name} has no pods of its own" if named else "no workloads"
        raise BerthError(
            f"{what} in {f'the namespace {namespace}' if namespace else 'the cluster'}"
        )
    autoscalers, forbidden = await read_autoscalers(client, namespace)
    unknown = some([*forbidden, *(["limitranges"] if "LimitRange" in unread else [])])
    measuring, now = Measuring(source, inventory, chosen), client.now()
    if question.sample:
        note(f"sampling {source.name} for {span(question.sample)}")
        with progress("Sampling") as advance:
            await measuring.sample(question.sample, advance)
    else:
        with progress("Reading history") as advance:
            await measuring.read_history(now - question.history, now, advance)
    advice = [
        Adviser(
            inventory.subjects[key], measuring.estimator.containers(key), question.rule, now
        ).advise(autoscalers.manager_of(key), unknown)
        for key in chosen
    ]
    saving, caveats = _count_nodes(question, snapshot, inventory, advice)
    if question.sample:
        caveats.append(
            "Sampling misses daily and weekly peaks: check the limits before you apply them."
        )
    if measuring.has_strays and not named:
        caveats.append(
            "Some history is left out, since its pods' names fit no one present workload."
        )
    if unread:
        caveats.append(f"You may not list {some((KINDS[kind].plural for kind in unread), 5)}.")
    return Report(source.name, question.rule.percentile, advice, saving, caveats)


def _lacks(snapshot: Snapshot, kind: str, namespace: str | None) -> bool:
    why = snapshot.missing.get(kind)
    return why is not None and not (namespace and why == why_missing([namespace]))


def _named(snapshot: Snapshot, target: list[str], namespace: str) -> WorkloadKey:
    """A pod stands for its workload."""
    kind, key = find_workload(snapshot, target, namespace)
    if kind == "Pod":
        return workload_of(parse_pod(snapshot.of(kind)[key]))
    namespace, _, name = key.partition("/")
    return WorkloadKey(namespace, kind, name)


def _count_nodes(
    question: Question, snapshot: Snapshot, inventory: Inventory, advice: list[WorkloadAdvice]
) -> tuple[Saving | None, list[str]]:
    containers = (each for workload in advice for each in workload.containers)
    if not (
        question.open_world and any(c.cpu.recommended or c.memory.recommended for c in containers)
    ):
        return None, []
    deadline = time.monotonic() + COUNTING_SECONDS
    with progress("Repacking") as advance:

        def advance_in_time(done: int, total: int) -> None:
            if time.monotonic() > deadline:
                instead = "compare `berth capacity` before and after"
                raise BerthError(f"it takes over {COUNTING_SECONDS} s; {instead}")
            advance(done, total)

        try:
            return saving_of(snapshot, inventory, advice, question.open_world, advance_in_time)
        except BerthError as error:
            return None, [f"The nodes saved were not counted: {error}."]
