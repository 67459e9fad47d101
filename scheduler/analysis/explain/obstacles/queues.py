"""Queues: each cap that the pod would exceed. It is the same on every node."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from scheduler.analysis.explain.answers import MAX_NAMED
from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.obstacles.requests import lowering, unit_of
from scheduler.analysis.explain.queues.caps import plural, state_of
from scheduler.analysis.explain.remedy import Draft, Remedy, part
from scheduler.framework.queues.caps import Excess
from scheduler.model.amounts import quantity
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    rows = refusing.failing(refusing.key)
    for excess in refusing.attempt.excesses():
        cap = _Cap(refusing, excess)
        name = f"beyond the max of queue {excess.share.name} for {plural(excess.resource)}"
        yield Obstacle(refusing.plugin.name, name, rows, Weight.OCCUPIED, cap.detail, cap.options)


def raising(excess: Excess) -> Remedy:
    name, resource, unit = excess.share.name, excess.resource, unit_of(excess.resource)
    before = excess.cap

    def apply(draft: Draft, units: int) -> None:
        part(draft.queue(name), "spec", "max")[resource] = quantity(resource, before + units * unit)

    def say(units: int) -> str:
        old, new = quantity(resource, before), quantity(resource, before + units * unit)
        return f"raise the max of queue {name} from {old} to {new} {plural(resource)}"

    return Remedy(("raise", name, resource), apply, say, 3, -(-excess.amount // unit))


@dataclass
class _Cap:
    refusing: Refusing
    excess: Excess

    def detail(self, _: Ints) -> Detail:
        return Detail(state_of(self.excess), self._named)

    def options(self, _: int) -> Options:
        return self._options

    @cached_property
    def _named(self) -> list[str]:
        is_hopeless = self.excess.asked > self.excess.cap
        return [] if is_hopeless else [pod.key for pod in islice(self._users(), MAX_NAMED)]

    @cached_property
    def _options(self) -> Options:
        excess, options = self.excess, Options()
        leaving = [pod for pod in self._users() if pod.terminating]
        leaving.sort(key=lambda pod: -pod.request(excess.resource))
        del leaving[occupants.MAX_REMOVALS :]
        if sum(pod.request(excess.resource) for pod in leaving) >= excess.amount:
            options += occupants.removals(self.refusing, [pod.key for pod in leaving])
        if remedy := lowering(self.refusing.case, excess.resource, excess.asked - excess.amount):
            options.append([remedy])
        return [*options, [raising(excess)]]

    def _users(self) -> Iterator[Pod]:
        cluster, excess = self.refusing.cluster, self.excess
        for pod in cluster.pods.by_key.values():
            share = cluster.shares.lodging(pod).share
            if share and excess.share in share.chain and pod.request(excess.resource):
                yield pod
