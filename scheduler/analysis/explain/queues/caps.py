"""The caps that hold a pod or a gang, in words."""

from collections.abc import Sequence

from scheduler.framework.queues.caps import Excess
from scheduler.model.amounts import noun, rounded
from scheduler.state.queues.tree import Share

_GPU = "nvidia.com/gpu"


def plural(resource: str) -> str:
    return "GPUs" if resource == _GPU else noun(resource)


def in_use(resource: str, used: int, limit: int) -> str:
    return f"{rounded(resource, used)} of {rounded(resource, limit)} {plural(resource)} in use"


def state_of(excess: Excess, *, with_request: bool = True) -> str:
    """Such as "8 of 8 GPUs in use". The request is named where the rest does not explain it."""
    resource, asked = excess.resource, rounded(excess.resource, excess.asked)
    if excess.asked > excess.cap:
        cap = f"the max of {rounded(resource, excess.cap)} {plural(resource)}"
        return f"it asks for {f'{asked}, ' * with_request}more than {cap}"
    text = in_use(resource, excess.used, excess.cap)
    if excess.kept:
        text += f" and {rounded(resource, excess.kept)} kept for the rest of a started gang"
    is_full = excess.used + excess.kept >= excess.cap
    return text if is_full or not with_request else f"{text}, and it asks for {asked}"


def held_by(found: Sequence[Excess], *, with_request: bool = True) -> str:
    """The nearest queue comes first."""
    states: dict[str, list[str]] = {}
    for each in found:
        states.setdefault(each.share.name, []).append(state_of(each, with_request=with_request))
    return "held " + "; and ".join(
        f"by queue {name}: {'; '.join(texts)}" for name, texts in states.items()
    )


def on_ancestors(queue: Share | None, found: Sequence[Excess]) -> list[str]:
    above = next((each.share for each in found if each.share is not queue), None)
    if queue is None or above is None:
        return []
    return [f"Its own queue, {queue.name}, is under {above.name}, and shares that max."]
