"""Saturated queues of equal pods, in any tree, end up with their weighted shares."""

from collections import Counter
from itertools import count, permutations

import pytest

from scheduler.framework.queues.order import FairOrder
from tests.builders import node
from tests.generate.dice import Dice
from tests.properties.seeds import seeds
from tests.queue_builders import LABEL, queue, queued
from tests.reference.cluster import labels
from tests.reference.queues import Queues
from tests.support.queues import screened_rig
from tests.support.rig import Rig


def share_out(seed):
    dice = Dice(seed)
    tree = {}
    for each in "abcdefg"[: dice.randint(2, 7)]:
        parent = dice.maybe(0.5 * bool(tree), parent=dice.choice([*tree] or [""]))
        tree[each] = {"weight": dice.randint(1, 5), **parent}
    leaves = sorted(tree.keys() - {spec.get("parent") for spec in tree.values()})
    sizes = dice.several(lambda _: dice.randint(2, 8), 1, 3)
    slots = sum(sizes)
    rig = screened_rig() if seed % 3 == 2 else Rig()
    rig.add(*(node(f"n{at}", str(size)) for at, size in enumerate(sizes)))
    rig.add(*(queue(each, **spec) for each, spec in tree.items()))
    rig.add(*queued(leaves[0], slots, prefix="early"))
    serials, fields = count(), {}
    for each in leaves:
        priority = dice.choice([0, 0, 9]) * (each != leaves[0])  # or it would evict the early ones
        fields[each] = {"priority": priority, "namespace": dice.choice(["default", each])}

    def saturate():
        waiting = [pod for pod in rig.server.cluster.all("Pod") if "nodeName" not in pod["spec"]]
        counts = Counter(labels(pod)[LABEL] for pod in waiting)
        for each in dice.sample(leaves, len(leaves)):
            prefix = f"{each}{next(serials)}"
            rig.add(*queued(each, slots - counts[each], prefix=prefix, **fields[each]))

    # Nobody is evicted for a weight, so each level settles as pods end, after the one above it.
    queues = Queues(rig.server.cluster)
    for _ in range(max(len(queues.chain(each)) for each in leaves)):
        saturate()
        ending = dice.sample([pod for pod, _ in rig.server.cluster.placed()], slots)
        while ending:
            rig.delete(*(ending.pop() for _ in range(dice.randint(1, len(ending)))))
            rig.wait(dice.choice([0, 0.5, 20]))
            if dice.chance(0.1):
                rig.restart()
        rig.wait(20)
    check_shares(rig.server.cluster, tree, slots)


def check_shares(cluster, tree, slots):
    """With one pod fewer, no queue has more for its weight than a sibling."""
    queues, running = Queues(cluster), [pod for pod, _ in cluster.placed()]
    assert len(running) == slots
    use = Counter(each for pod in running for each in queues.chain(labels(pod)[LABEL]))
    for one, other in permutations(tree, 2):
        if tree[one].get("parent") == tree[other].get("parent"):
            is_fair = (use[one] - 1) * tree[other]["weight"] <= use[other] * tree[one]["weight"]
            assert is_fair, f"{one} has more than its share: {use} of {tree}"


@pytest.mark.parametrize("seed", seeds(9))
def test_siblings_are_within_one_pod_of_their_weights(seed):
    share_out(seed)


def test_an_order_that_misses_freed_room_is_caught(monkeypatch):
    monkeypatch.setattr(FairOrder, "use_changed", lambda *_: None)
    with pytest.raises(AssertionError, match="more than its share"):
        list(map(share_out, range(12)))
