"""Each node's load: its last reading, and an estimate for the pods that the reading lacks."""

import math

import numpy as np

from scheduler.model.pod import Pod
from scheduler.model.usage import NodeReadings, PodReadings
from scheduler.model.workload import WorkloadKey, workload_of
from scheduler.state.nodes import NodeTable
from scheduler.state.placements import Placements
from scheduler.state.usage.estimator import Estimator
from scheduler.state.usage.expecting import Expected, expected_of, usual_use

START_SECONDS = 300.0  # after that, a pod that is still not measured no longer counts as starting
_NOTHING = Expected(0, 0, 0)


class Loads:
    """With no reading at all it keeps nothing up, and its columns mean nothing."""

    def __init__(self, nodes: NodeTable, pods: Placements) -> None:
        self._nodes, self._pods = nodes, pods
        self.estimator = Estimator()
        self.readings: NodeReadings = {}  # the fresh ones
        self.columns = np.zeros((len(Expected._fields), 0))  # one for each of those fields
        self.is_read = np.zeros(0, np.bool_)
        self._now = 0.0
        self._charges: dict[str, Expected] = {}  # of the unmeasured pods, by key
        self._usual: dict[WorkloadKey, tuple[int, int] | None] = {}
        # Since when a pod is known to run, by key and uid. Its start time precedes the image pull.
        self._running_since: dict[tuple[str, str], float] = {}

    def expected(self, pod: Pod) -> Expected:
        workload = workload_of(pod)
        if workload not in self._usual and self.estimator.containers(workload):
            self._usual[workload] = usual_use(workload, self.estimator)
        return expected_of(pod, self._usual.get(workload))

    def measure(self, readings: NodeReadings, now: float) -> None:
        """These replace all earlier readings."""
        old, self._now = self.readings, now
        self.readings = {name: each for name, each in readings.items() if each.is_fresh(now)}
        doubtful = dict.fromkeys(self._charges if old else self._pods.by_key)
        for name in old.keys() - self.readings.keys():
            doubtful |= dict.fromkeys(self._pods.by_row.get(self._nodes.row_of.get(name, -1), ()))
        self._note_starts()
        self._charges = {}
        if self.readings:
            self._pods.listen(self)
            self._fill()
            for key in doubtful:
                self.add(self._pods.by_key[key], self._pods.row_of[key])

    def observe(self, readings: PodReadings, seconds: float, now: float) -> None:
        """Of any of the pods. `seconds` pass between two readings of one."""
        self._usual.clear()
        for key, containers in readings.items():
            if (pod := self._pods.by_key.get(key)) is None:
                continue
            own = {
                name: each
                for name, each in containers.items()
                if each.is_fresh(now) and not each.at < pod.created < math.inf  # or a namesake's
            }
            self.estimator.observe(workload_of(pod), own, seconds)
            if own and key in self._charges:
                since = max(each.at - each.window for each in own.values())
                self._running_since.setdefault((key, pod.uid), since)

    def node_changed(self, row: int) -> None:
        """It may have another name than before."""
        if self.readings:
            self._fill_row(row)
            for pod in self._pods.on(row):
                self._charges.pop(pod.key, None)
                self.add(pod, row)

    def resize(self) -> None:
        added = self._nodes.capacity - len(self.is_read)
        self.columns = np.pad(self.columns, ((0, 0), (0, added)))
        self.is_read = np.pad(self.is_read, (0, added))

    def add(self, pod: Pod, row: int) -> None:
        if self.readings and not self._is_measured(pod, row):
            charge = self.expected(pod)
            if pod.start_time + START_SECONDS < self._now:
                is_stuck = not pod.running and self._nodes.names[row] in self.readings
                charge = _NOTHING if is_stuck else charge._replace(starting_cpu=charge.cpu)
            self._charges[pod.key] = charge
            self.columns[:, row] += charge

    def remove(self, pod: Pod, row: int) -> None:
        """What a measured pod used stays until the next reading."""
        if charge := self._charges.pop(pod.key, None):
            self.columns[:, row] -= charge
            if pod.running:  # or a trial's undoing would find it measured
                self._running_since.setdefault((pod.key, pod.uid), self._now)

    def _is_measured(self, pod: Pod, row: int) -> bool:
        if (reading := self.readings.get(self._nodes.names[row])) is None:
            return False
        since = self._running_since.get((pod.key, pod.uid))
        if since is None:
            since = pod.start_time if pod.running else math.inf
        return since + reading.window <= reading.at

    def _note_starts(self) -> None:
        pods = self._pods.by_key
        self._running_since = {
            (key, uid): since
            for (key, uid), since in self._running_since.items()
            if (pod := pods.get(key)) and pod.uid == uid
            if key in self._charges or not pod.running
        }
        for pod in (pods[key] for key in self._charges):
            if pod.running:
                self._running_since.setdefault((pod.key, pod.uid), self._now)

    def _fill(self) -> None:
        found = [self.readings.get(name) for name in self._nodes.names]
        self.is_read = np.array([each is not None for each in found], np.bool_)
        amounts = [(each.cpu, each.memory, each.cpu) if each else (0, 0, 0) for each in found]
        self.columns = np.array(amounts, np.float64).reshape(-1, 3).T.round().copy()

    def _fill_row(self, row: int) -> None:
        found = self.readings.get(self._nodes.names[row])
        self.is_read[row] = found is not None
        self.columns[:, row] = np.round((found.cpu, found.memory, found.cpu)) if found else 0
