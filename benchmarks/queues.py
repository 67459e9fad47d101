"""What 1,000 queues cost: the same pods with no queue, and dealt among them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from benchmarks.comparing import compare_rates
from benchmarks.objects import Json, Workload
from benchmarks.workloads import basic
from scheduler.model.kinds import QUEUE
from scheduler.model.queue import QUEUE_LABEL

QUEUES = 1000
_TARGET_RATE = 0.85
_PARENTS = 40
_DEFINITION = Path(__file__).parents[1] / "manifests" / "crds" / "queues.yaml"


def measure(size: int, repeats: int) -> str:
    workloads = {
        "no queue": basic(size),
        f"{QUEUES:,} queues": in_queues(size, _flat()),
        f"{QUEUES:,} in a tree, with guarantees and caps": in_queues(size, _tree(size)),
    }
    return compare_rates(workloads, repeats, _TARGET_RATE)


def in_queues(size: int, specs: dict[str, Json]) -> Workload:
    """The pods of `basic`, dealt round the queues that have no children."""
    workload = basic(size)
    parents = {spec.get("parent") for spec in specs.values()}
    leaves = [name for name in specs if name not in parents]
    for number, each in enumerate(workload.backlog):
        each["metadata"]["labels"] = {"app": "basic", QUEUE_LABEL: leaves[number % len(leaves)]}
    header = {"apiVersion": "berth.dev/v1alpha1", "kind": "Queue"}
    queues = [{**header, "metadata": {"name": name}, "spec": spec} for name, spec in specs.items()]
    return replace(
        workload,
        definitions=[yaml.safe_load(_DEFINITION.read_text())],
        others={QUEUE.path: queues},
        faults=_idle_operator,
        judged=QUEUE.path,
    )


def _flat() -> dict[str, Json]:
    return {f"team-{n}": {"weight": 1 + n % 5} for n in range(QUEUES)}


def _tree(size: int) -> dict[str, Json]:
    """The guarantees cover half of the pods. The caps are checked, but leave room for all."""
    teams = QUEUES - _PARENTS
    millicores = 100 * (size // teams + 1)
    specs: dict[str, Json] = {f"org-{n}": {"max": {"cpu": str(size)}} for n in range(_PARENTS)}
    for n in range(teams):
        specs[f"team-{n}"] = {
            "parent": f"org-{n % _PARENTS}",
            "weight": 1 + n % 5,
            "guaranteed": {"cpu": f"{millicores // 2}m"},
            "max": {"cpu": f"{millicores}m"},
        }
    return specs


def _idle_operator(_: list[Json], queues: list[Json]) -> Iterator[str]:
    """Or its cost would be missing from the figure."""
    if not any("status" in each for each in queues):
        yield "no Queue was given a status"
