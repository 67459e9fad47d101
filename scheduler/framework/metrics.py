"""Plain counters. They affect no decision, and `server` gives them their names."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence


class Histogram:
    __slots__ = ("bounds", "counts", "total")

    def __init__(self, bounds: Sequence[float]) -> None:
        self.bounds = bounds
        self.counts = [0] * (len(bounds) + 1)  # the last is for what is above every bound
        self.total = 0.0

    def observe(self, value: float) -> None:
        self.counts[bisect_left(self.bounds, value)] += 1
        self.total += value


class Histograms(dict[tuple[str, ...], Histogram]):
    """One for each combination of labels' values."""

    def __init__(self, bounds: Sequence[float]) -> None:
        self._bounds = bounds

    @classmethod
    def doubling(cls, first: float, count: int) -> "Histograms":
        return cls([first * 2**step for step in range(count)])

    def __missing__(self, labels: tuple[str, ...]) -> Histogram:
        return self.setdefault(labels, Histogram(self._bounds))


class Metrics:
    """The buckets are kube-scheduler's."""

    def __init__(self) -> None:
        self.attempt_seconds = Histograms.doubling(0.001, 15)  # by profile and result
        self.algorithm_seconds = Histograms.doubling(0.001, 15)
        self.point_seconds = Histograms.doubling(0.0001, 12)  # by point, profile and status
        self.attempts_per_pod = Histograms.doubling(1, 5)
        self.pod_seconds = Histograms.doubling(0.01, 20)  # by the number of attempts
        self.victims = Histograms.doubling(1, 7)
        self.preemption_attempts = 0
        self.enqueued: Counter[tuple[str, str]] = Counter()  # by event and queue
        self.kubelet_rejections: Counter[str] = Counter()  # by reason
        self.levels_reached: Counter[str] = Counter()
