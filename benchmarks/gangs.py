"""The time to decide one large gang, and the rate at which gangs bind beside plain pods."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from benchmarks.comparing import compare_rates
from benchmarks.objects import SCHEDULER_NAME, Json, Workload, nodes, pod
from benchmarks.report import table
from benchmarks.workloads import basic
from scheduler.config.load import load_config
from scheduler.engine.engine import Engine
from scheduler.engine.events import Seen
from scheduler.model.errors import BerthError
from scheduler.model.gangs.membership import NAME, SIZE
from scheduler.model.gangs.wishes import REQUIRED_TOPOLOGY
from scheduler.model.kinds import NODE, POD

BLOCK = "example.com/block"

_BLOCKS = 4
_NODES_PER_MEMBER = 5
_SMALL_GANG = 10
_TARGET_SECONDS, _TARGET_RATE = 0.25, 0.8
_MIXED = ((3000, 8000), (2000, 4000), (1000, 16000), (500, 1000))  # millicores, mebibytes


class Case(NamedTuple):
    sizes: tuple[tuple[int, int], ...] = _MIXED[:1]
    topology: str = ""
    residents: int = 1  # on each node; each takes 900 of its 4,000 millicores


CASES = {
    "alike": Case(),
    "in one of 4 blocks": Case(topology=BLOCK),
    "of 4 sizes": Case(sizes=_MIXED),
    "must preempt": Case(residents=4),
}


class Decided(NamedTuple):
    seconds: float  # of the step that decides it
    in_all: float  # from its first member's arrival
    nodes: set[str]  # that its members got, or are nominated for


def measure(size: int, repeats: int) -> str:
    print(decisions := compare_decisions(size, repeats), file=sys.stderr)
    return f"{decisions}\n\n{_rates(size, repeats)}"


def compare_decisions(size: int, repeats: int) -> str:
    rows = []
    for name, case in CASES.items():
        runs = [decide(case, size) for _ in range(3 * repeats)]
        seconds, in_all = median(r.seconds for r in runs), median(r.in_all for r in runs)
        verdict = "met" if seconds < _TARGET_SECONDS else "missed"
        members = f"{size // _NODES_PER_MEMBER:,}, {name}"
        rows.append([f"{size:,}", members, f"{seconds:.3f}", f"{in_all:.3f}", verdict])
    header = ["Nodes", "Members", "Decision, s", "With their arrival, s"]
    return table([*header, f"Under {_TARGET_SECONDS} s"], rows)


def decide(case: Case, size: int) -> Decided:
    """In CPU time, on an engine that has decided nothing yet."""
    engine, count = _engine(case, size), size // _NODES_PER_MEMBER
    wishes = {REQUIRED_TOPOLOGY: case.topology} if case.topology else {}
    sources = (
        pod(f"member-{n}", {}, *case.sizes[n % len(case.sizes)], priority=10) for n in range(count)
    )
    members = [POD.parse(_encoded(_member(each, "large", count, wishes))) for each in sources]
    began, longest = time.process_time(), 0.0
    for member in members:
        engine.handle(Seen(POD, member), 0.0)
    has_worked = True
    while has_worked:
        started = time.process_time()
        has_worked = engine.step(0.0)
        longest = max(longest, time.process_time() - started)
    in_all, cluster = time.process_time() - began, engine.cluster
    must_preempt = case.residents > 1
    rows = (cluster.holds if must_preempt else cluster.pods).row_of
    if any(member.key not in rows for member in members):
        raise BerthError(f"the gang was not placed whole: {case}")
    return Decided(longest, in_all, {cluster.nodes.names[rows[each.key]] for each in members})


def _rates(size: int, repeats: int) -> str:
    workloads = {"plain": basic(size)} | {
        f"gangs of {members:,}": in_gangs(size, members)
        for members in (_SMALL_GANG, size // _NODES_PER_MEMBER)
    }
    return compare_rates(workloads, repeats, _TARGET_RATE)


def in_gangs(size: int, members: int) -> Workload:
    """The pods of `basic`. The last gang takes what is left."""
    workload = basic(size)
    for number, each in enumerate(workload.backlog):
        first = number - number % members
        _member(each, f"gang-{first}", min(members, size - first), {})
    return replace(workload, faults=_broken_gangs)


def _broken_gangs(pods: list[Json], _: list[Json]) -> Iterator[str]:
    gangs = [(each["metadata"]["annotations"], each["spec"].get("nodeName")) for each in pods]
    bound = Counter(said[NAME] for said, node in gangs if node)
    for name, size in {said[NAME]: int(said[SIZE]) for said, _ in gangs}.items():
        if bound[name] != size:
            yield f"{name} has {bound[name]} of its {size} members bound"


def _member(made: Json, gang: str, size: int, wishes: Json) -> Json:
    made["metadata"]["annotations"] = {NAME: gang, SIZE: str(size), **wishes}
    return made


def _engine(case: Case, size: int) -> Engine:
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    profiles = [{"schedulerName": SCHEDULER_NAME}]
    engine = Engine(load_config(json.dumps({**header, "profiles": profiles})).settings)
    for number, node in enumerate(nodes(size)):
        name = node["metadata"]["name"]
        node["metadata"]["labels"][BLOCK] = f"block-{number % _BLOCKS}"
        engine.handle(Seen(NODE, NODE.parse(_encoded(node))), 0.0)
        for slot in range(case.residents):
            resident = pod(f"{name}-{slot}", {}, 900, nodeName=name)
            engine.handle(Seen(POD, POD.parse(_encoded(resident))), 0.0)
    return engine


def _encoded(made: Json) -> bytes:
    return json.dumps(made).encode()
