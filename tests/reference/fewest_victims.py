"""FewestVictims by brute force: every set of lower pods on every node."""

from itertools import combinations

from tests.reference import matching, plugins
from tests.reference.cluster import dig, is_terminating, key, labels, name, namespace, priority
from tests.reference.preemption import Eviction, _over_budget, _start_time


class Judge:
    """`chosen` holds the keys of pods that other preemptors are about to evict."""

    def __init__(self, attempt, chosen=()):
        self.attempt, self.chosen = attempt, set(chosen)
        self.lower, self._marked = {}, set()
        for node in attempt.nodes:
            pods = [pod for pod in attempt.pods_on(node) if priority(pod) < priority(attempt.pod)]
            pods.sort(key=lambda pod: (-priority(pod), _start_time(pod), key(pod)))
            self.lower[name(node)] = pods
            self._marked |= _over_budget(attempt.cluster, pods)

    def rank(self, victims):
        marked = sum(key(pod) in self._marked for pod in victims)
        *upstreams, seniority = Eviction.of(victims, marked).cost
        staying = self.staying(victims)
        return *upstreams, len(staying), sum(not _can_move(pod) for pod in staying), seniority

    def staying(self, victims):
        return [pod for pod in victims if not is_terminating(pod) and key(pod) not in self.chosen]

    def harms_more(self, victims, upstreams):
        mine, theirs = self._overdrafts(victims), self._overdrafts(upstreams)
        evictions, limit = len(self.staying(victims)), len(self.staying(upstreams))
        return (
            len(mine) > len(theirs)
            or sum(mine) > sum(theirs)
            or (limit < len(upstreams) and evictions > limit)
        )

    def makes_room(self, node_name, victims):
        node = self.attempt.cluster.get("Node", node_name)
        return not plugins.refusal(self.attempt.without(victims, node), node)

    def best_rank(self, upstreams):
        """Of the sets that make room and do no more harm than upstream's; None if there is none."""
        sets = [
            (self.rank(victims), node_name, victims)
            for node_name, pods in self.lower.items()
            for size in range(1, len(pods) + 1)
            for victims in combinations(pods, size)
        ]
        for rank, node_name, victims in sorted(sets, key=lambda each: each[0]):
            is_allowed = not (upstreams and self.harms_more(victims, upstreams))
            if is_allowed and self.makes_room(node_name, victims):
                return rank
        return None

    def _overdrafts(self, victims):
        beyond = [
            sum(_covers(budget, pod) for pod in self.staying(victims))
            - budget["status"]["disruptionsAllowed"]
            for budget in self.attempt.cluster.all("PodDisruptionBudget")
        ]
        return [each for each in beyond if each > 0]


def _covers(budget, pod):
    selector = budget["spec"]["selector"]
    return namespace(pod) == namespace(budget) and matching.selects(selector, labels(pod))


def _can_move(pod):
    owners = dig(pod, "metadata", "ownerReferences", default=[])
    is_recreated = any(each["kind"] not in ("DaemonSet", "Node") for each in owners)
    return is_recreated and "kubernetes.io/hostname" not in pod["spec"].get("nodeSelector", {})
