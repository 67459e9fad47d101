import gc
import sys

from benchmarks.memory import EngineChurn


def test_pods_with_ever_new_labels_and_selectors_leave_nothing_behind():
    churn, blocks = EngineChurn(), []
    for pods in (10_000, 6000):  # the first fill the bounded caches
        churn.run(pods)
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert churn.bound > 10_000
    assert blocks[1] - blocks[0] < 3000  # a leak would be at least one block a pod
