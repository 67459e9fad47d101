from dataclasses import dataclass

from scheduler.framework.plugin import MAX_SCORE, Plugin
from scheduler.model.jobs import Job, job_of
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.podset import PodSet
from scheduler.state.rows import Rows


class JobPods:
    """The placed pods of each job, without those that are leaving."""

    def __init__(self) -> None:
        self.by_job: dict[Job, PodSet] = {}

    def add(self, pod: Pod, row: int) -> None:
        if not pod.terminating and (job := job_of(pod)):
            self.by_job.setdefault(job, PodSet()).add(pod.key, row)

    def remove(self, pod: Pod, row: int) -> None:
        if not pod.terminating and (job := job_of(pod)):
            self.by_job[job].discard(pod.key)
            if not self.by_job[job]:
                del self.by_job[job]


@dataclass(frozen=True)
class JobSpread(Plugin[Job]):
    """Prefers the nodes with the fewest pods of the pod's job."""

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Job | None:
        return job_of(pod)

    def score(self, key: Job, rows: Rows) -> Ints | None:
        pods = rows.cluster.pods.tally(JobPods).by_job.get(key)
        return -rows.take(pods.count_by_row(rows.cluster.nodes.capacity)) if pods else None

    def normalise(self, key: Job, raw: Ints) -> Ints:
        """One pod more than the fewest costs half, however many the fullest node has."""
        scores: Ints = MAX_SCORE // (1 + raw.max() - raw)
        return scores
