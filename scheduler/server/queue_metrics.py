"""The queues' reports as metrics. It touches nothing of the engine's, so any thread may call it."""

from collections.abc import Iterator, Sequence

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from scheduler.analysis.queues.report import QueueReport
from scheduler.model.requests import CPU, PODS

MAX_SERIES = 20_000

_FIGURES = {
    "ready": "1 if pods can use the queue.",
    "overpromised": "1 if its guarantee cannot be kept.",
    "share": "The largest fraction of the cluster that it uses of any one resource.",
    "pending_pods": "Its pods that have no node.",
}
_AMOUNTS = {
    "used": "Requests of its placed and nominated pods, in cores, bytes or units.",
    "guaranteed": "Its guarantee, in the same units.",
    "max": "Its cap, in the same units.",
}

_Sample = tuple[str, tuple[str, ...], float]


def render_queues(reports: Sequence[QueueReport]) -> bytes:
    return generate_latest(QueueCollector(reports))


class QueueCollector(Collector):
    def __init__(self, reports: Sequence[QueueReport]) -> None:
        self._reports = reports

    def collect(self) -> Iterator[Metric]:
        """Past the limit, the deepest queues are left out: their parents' figures include them."""
        families = {
            name: GaugeMetricFamily(f"berth_queue_{name}", text, labels=labels)
            for texts, labels in ((_FIGURES, ["queue"]), (_AMOUNTS, ["queue", "resource"]))
            for name, text in texts.items()
        }
        room, omitted = MAX_SERIES, len(self._reports)
        for report in sorted(self._reports, key=lambda each: each.depth):
            samples = list(_samples(report))
            if (room := room - len(samples)) < 0:
                break
            omitted -= 1
            for name, labels, value in samples:
                families[name].add_metric(labels, value)
        yield from families.values()
        yield GaugeMetricFamily("berth_queues_omitted", "Queues past the limit of series.", omitted)


def _samples(report: QueueReport) -> Iterator[_Sample]:
    spec = report.spec
    yield "ready", (spec.key,), float(report.fault is None)
    yield "overpromised", (spec.key,), float(report.overpromise is not None)
    yield "share", (spec.key,), report.share
    yield "pending_pods", (spec.key,), report.pending
    guaranteed, most = dict(spec.guaranteed), dict(spec.max)
    # With zeros, so that a ratio to a guarantee or a cap always has both sides.
    used = dict.fromkeys((PODS, *guaranteed, *most), 0) | report.used
    for name, amounts in (("used", used), ("guaranteed", guaranteed), ("max", most)):
        for resource, amount in amounts.items():
            yield name, (spec.key, resource), amount / 1000 if resource == CPU else amount
