"""A pool is the nodes that have one value of a label."""

from collections.abc import Sequence

from scheduler.framework.plugin import ArgumentError
from scheduler.model.labels import Requirement

POOL_LABEL = "berth.dev/pool"
MAX_POOLS = 256  # in one list


def problem_with(pools: Sequence[str]) -> str:
    if len(pools) > MAX_POOLS:
        return f"more than the limit of {MAX_POOLS} pools"
    if "" in pools:
        return "a pool needs a name"
    # Cut, as the problem quotes them, to lengths that no label value has either.
    names = tuple([name[:80] for name in pools])
    return Requirement(POOL_LABEL, "In", names).problem() if names else ""


def check_pools(field: str, pools: Sequence[str]) -> None:
    if problem := problem_with(pools):
        raise ArgumentError(field, problem)
    for index, name in enumerate(pools):
        if name in pools[:index]:
            raise ArgumentError(field, f"the pool {name} is listed twice")
