"""The rules of queues, on JSON objects. Amounts are Counters by resource."""

import json
from collections import Counter
from functools import cache

from tests.queue_builders import GPU, LABEL
from tests.reference.cluster import labels, name, namespace
from tests.reference.requests import allocatable, requests

KIND = "Queue.berth.dev"
MISTAKE = "a mistake"


def asked(pods):
    total = Counter()
    for pod in pods:
        total.update(_asked(json.dumps(pod["spec"]["containers"])))
    return total


@cache
def _asked(containers):
    return +Counter({**requests({"spec": {"containers": json.loads(containers)}}), "pods": 1})


class Queues:
    """`pinned` has the labels that running pods had when they were let in, by uid."""

    def __init__(self, cluster, pinned=()):
        self._cluster, self._pinned = cluster, dict(pinned)
        self.specs = {name(each): each["spec"] for each in cluster.all(KIND)}
        self.usable = [each for each in self.specs if self.chain(each)]

    def chain(self, queue):
        """It and its ancestors. Empty if one is missing, or if they never end."""
        found = []
        while queue:
            if queue in found or queue not in self.specs:
                return []
            found.append(queue)
            queue = self.specs[queue].get("parent")
        return found

    def amounts(self, queue, field):
        return allocatable({"status": {"allocatable": self.specs[queue].get(field, {})}})

    def guaranteed(self, queue):
        return +Counter(self.amounts(queue, "guaranteed"))

    def queue_of(self, pod):
        """A name, MISTAKE, or None for no queue."""
        named = self._pinned.get(pod["metadata"]["uid"], labels(pod).get(LABEL)) or self._home(pod)
        if not (named and self.specs):
            return None
        return named if self._admits(named, pod) else MISTAKE

    def charged(self, pod):
        """The queues whose use it is part of."""
        queue = self.queue_of(pod)
        if queue == MISTAKE:
            queue = self._home(pod) if self._admits(self._home(pod), pod) else None
        return self.chain(queue)

    def use(self, queue, pods):
        return asked(pod for pod in pods if queue in self.charged(pod))

    def exceeded(self, newcomers, others):
        """The queues whose max they would pass."""
        wanted = asked(newcomers)
        return [
            queue
            for queue in self.charged(newcomers[0])
            for resource, cap in self.amounts(queue, "max").items()
            if wanted[resource] and self.use(queue, others)[resource] + wanted[resource] > cap
        ]

    def claim(self, newcomers, others):
        """The nearest queue whose guarantee they stay within."""
        wanted = asked(newcomers)
        for queue in self.chain(self.queue_of(newcomers[0])):
            guaranteed, use = self.guaranteed(queue), self.use(queue, others)
            listed = wanted.keys() & guaranteed.keys()
            if GPU in wanted and GPU not in guaranteed:
                continue
            if listed and all(
                use[each] + wanted[each] <= guaranteed[each] and self._is_backed(queue, each)
                for each in listed
            ):
                return queue
        return None

    def guards(self, victim, claim):
        """The queues whose guarantees shield it."""
        theirs = self.chain(self.queue_of(victim))
        return [each for each in theirs if self.guaranteed(each) and each not in self.chain(claim)]

    def _home(self, pod):
        inherited = self._cluster.namespace_labels(namespace(pod)).get(LABEL)
        is_kept_out = self.chain("default") and not self._admits("default", pod)
        return inherited or ("default" if "default" in self.specs and not is_kept_out else None)

    def _admits(self, queue, pod):
        allowed = [self.specs[each].get("namespaces") for each in self.chain(queue)]
        return bool(allowed) and all(each is None or namespace(pod) in each for each in allowed)

    def _backer(self, queue, resource):
        above = self.chain(queue)[1:]
        return next((up for up in above if resource in self.specs[up].get("guaranteed", {})), None)

    def _is_backed(self, queue, resource):
        if backer := self._backer(queue, resource):
            held = self.guaranteed(backer)[resource] * self._is_backed(backer, resource)
        else:
            held = sum(allocatable(node).get(resource, 0) for node in self._cluster.all("Node"))
        plausible = {}
        for each in self.usable:
            caps = (self.amounts(up, "max").get(resource, held) for up in self.chain(each))
            amount = self.guaranteed(each)[resource]
            if self._backer(each, resource) == backer and amount <= min(held, *caps):
                plausible[each] = amount
        return queue in plausible and sum(plausible.values()) <= held
