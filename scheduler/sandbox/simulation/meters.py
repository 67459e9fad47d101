"""The readings of the simulated nodes and their pods."""

import time
from collections import Counter
from collections.abc import Mapping

from scheduler.model.labels import Labels
from scheduler.model.node import Node
from scheduler.model.requests import CPU, MEMORY
from scheduler.model.usage import NodeReadings, PodReadings, Reading
from scheduler.sandbox.metrics_api import Meters
from scheduler.sandbox.simulation.lifecycle import Lifecycle
from scheduler.sandbox.simulation.objects import Watched
from scheduler.sandbox.simulation.use import Amounts, annotated_use

WINDOW_SECONDS = 1.0


def meters_of(nodes: Mapping[str, Watched[Node]], pods: Mapping[str, Lifecycle]) -> Meters:
    """Both mappings are read anew at each request."""

    def read_nodes() -> NodeReadings:
        totals = {name: Counter(annotated_use(node.body)) for name, node in nodes.items()}
        for lifecycle in pods.values():
            if (total := totals.get(lifecycle.pod.model.node_name)) is not None:
                for amounts in lifecycle.use().values():
                    total.update(amounts)
        return _readings(totals)

    def read_pods() -> PodReadings:
        return {key: _readings(lifecycle.use()) for key, lifecycle in pods.items()}

    def labels(key: str) -> Labels:
        return pods[key].pod.model.labels if key in pods else nodes[key].model.labels

    return Meters(read_nodes, read_pods, labels)


def _readings(amounts: Mapping[str, Amounts]) -> dict[str, Reading]:
    now = time.time()
    return {
        name: Reading(now, WINDOW_SECONDS, each[CPU], each[MEMORY])
        for name, each in amounts.items()
    }
