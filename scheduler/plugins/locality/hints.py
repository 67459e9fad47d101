"""Where a pod says that its data is. A malformed annotation counts as absent, with a note."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

from scheduler.model.affinity import PodQuery
from scheduler.model.duration import typed_seconds
from scheduler.model.labels import Selector
from scheduler.model.pod import Pod
from scheduler.model.selector_text import parse_selector

NEAR_PODS, NEAR_NODES = "berth.dev/near-pods", "berth.dev/near-nodes"
WAIT, REACHED = "berth.dev/locality-wait", "berth.dev/locality-level"
LEVELS = ("pods", "nodes", "rack", "anywhere")
PODS, NODES, RACK, ANYWHERE = range(len(LEVELS))

MAX_WAIT = 3600.0
MAX_NODES = 256
_MAX_LENGTHS = {NEAR_PODS: 4096, NEAR_NODES: 65_536, WAIT: 256}
_SHOWN = 60

T = TypeVar("T")
Waits = tuple[float | None, ...]  # by level; None for the profile's
_DEFAULT_WAITS: Waits = (None,) * ANYWHERE


class Hint(NamedTuple):
    pods: PodQuery | None
    nodes: tuple[str, ...]
    waits: Waits
    problems: tuple[str, ...]

    @property
    def names_a_place(self) -> bool:
        return self.pods is not None or bool(self.nodes)


def hint_of(pod: Pod) -> Hint | None:
    if not (given := pod.annotations):
        return None
    texts = given.get(NEAR_PODS, ""), given.get(NEAR_NODES, ""), given.get(WAIT, "")
    return _parse(pod.namespace, *texts) if any(texts) else None


@lru_cache(maxsize=1024)
def _parse(namespace: str, pods: str, nodes: str, wait: str) -> Hint:
    problems: list[str] = []

    def read(name: str, text: str, parse: Callable[[str], T]) -> T | None:
        try:
            if len(text) > _MAX_LENGTHS[name]:
                raise ValueError(f"longer than the limit of {_MAX_LENGTHS[name]:,} characters")
            return parse(text.strip()) if text.strip() else None
        except ValueError as error:
            shown = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
            problems.append(f"{name} is ignored: {shown!r} is {error}")
            return None

    selector = read(NEAR_PODS, pods, _selector)
    return Hint(
        PodQuery.within(namespace, selector, with_terminating=False) if selector else None,
        read(NEAR_NODES, nodes, _names) or (),
        read(WAIT, wait, _waits) or _DEFAULT_WAITS,
        tuple(problems),
    )


def _selector(text: str) -> Selector:
    return parse_selector(" ".join(text.split()), "app=cache,shard in (1,2)")


def _names(text: str) -> tuple[str, ...]:
    """Also as `kubectl get nodes -o name` prints them."""
    names = {each.removeprefix("node/") for each in re.findall(r"[^\s,]+", text.lower())}
    if len(names) > MAX_NODES:
        raise ValueError(f"a list of more than the limit of {MAX_NODES} nodes")
    return tuple(sorted(names))


def _waits(text: str) -> Waits:
    if "=" not in text:
        return (_seconds(text),) * ANYWHERE
    given: dict[str, float] = {}
    for item in filter(str.strip, text.lower().split(",")):
        level, _, duration = (each.strip() for each in item.partition("="))
        if level not in LEVELS[:ANYWHERE] or level in given:
            raise ValueError("not a list such as pods=1s,nodes=10s,rack=0, with each level once")
        given[level] = _seconds(duration)
    return tuple(given.get(level) for level in LEVELS[:ANYWHERE])


def _seconds(text: str) -> float:
    seconds = typed_seconds(text)
    if seconds is None or not 0 <= seconds <= MAX_WAIT:
        raise ValueError("not a wait from 0 to 1h, such as 3s or pods=1s,nodes=10s,rack=0")
    return seconds
