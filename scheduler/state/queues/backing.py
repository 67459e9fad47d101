"""Guarantees that cannot all be kept. Nobody is evicted for one of those."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from scheduler.model.amounts import noun, rounded
from scheduler.state.queues.tree import Share, Tree


class Overpromise(NamedTuple):
    reason: str  # of a condition
    text: str


Unbacked = dict[Share, dict[str, Overpromise]]  # by resource


def find_unbacked(tree: Tree, total_of: Callable[[str], int]) -> Unbacked:
    """One that is too large by itself is left out of the sum, so a typo harms no sibling."""
    found: Unbacked = {}
    pools: dict[tuple[Share | None, str], list[tuple[Share, int]]] = {}
    for share in tree.shares.values():
        for resource, amount in share.guaranteed.items():
            backer = next((up for up in share.chain[1:] if _lists(up, resource)), None)
            pools.setdefault((backer, resource), []).append((share, amount))
    for (backer, resource), members in pools.items():  # a backer's pool comes before its own
        held = total_of(resource) if backer is None else backer.guaranteed.get(resource, 0)
        inherited = found.get(backer, {}).get(resource) if backer else None
        for share, problem in _judge(backer, resource, held, members, inherited):
            found.setdefault(share, {})[resource] = problem
    return found


def _lists(share: Share, resource: str) -> bool:
    return any(name == resource for name, _ in share.spec.guaranteed)


def _judge(
    backer: Share | None,
    resource: str,
    held: int,
    members: list[tuple[Share, int]],
    inherited: Overpromise | None,
) -> Iterator[tuple[Share, Overpromise]]:
    reason = "AboveCluster" if backer is None else "AboveParent"
    source = "that the cluster has" if backer is None else f"guaranteed to queue {backer.name}"
    limit = f"more than the {rounded(resource, held)} {source}"
    plausible = []
    for share, amount in members:
        own = f"it is guaranteed {rounded(resource, amount)} {noun(resource)}"
        caps = ((dict(up.spec.max).get(resource, amount), up.name) for up in share.capped)
        cap, capped = min(caps, default=(amount, ""))
        if amount > cap:
            text = f"{own}, more than the max of {rounded(resource, cap)} of queue {capped}"
            yield share, Overpromise("AboveMax", text)
        elif amount > held:
            yield share, Overpromise(reason, f"{own}, {limit}")
        elif inherited and backer:
            text = f"{own} out of the guarantee of queue {backer.name}, which cannot be kept"
            yield share, Overpromise(inherited.reason, text)
        else:
            plausible.append((share, amount))
    if (together := sum(amount for _, amount in plausible)) > held:
        asked = f"{rounded(resource, together)} {noun(resource)}"
        text = f"{len(plausible):,} queues are together guaranteed {asked}, {limit}"
        yield from ((share, Overpromise(reason, text)) for share, _ in plausible)
