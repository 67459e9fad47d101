"""What the placed pods of each job, and of each namespace, use. Both are tallies."""

from dataclasses import dataclass

from scheduler.model.jobs import Job, job_of
from scheduler.model.pod import Pod
from scheduler.state.queues.shares import asked_by
from scheduler.state.queues.tree import Use


@dataclass(slots=True)
class Running:
    since: float  # when its oldest pod was created
    used: Use


def group_of(pod: Pod) -> Job:
    """The bare pods of a namespace count as one job."""
    return job_of(pod) or (pod.namespace,)


class ByJob(dict[Job, Running]):
    def add(self, pod: Pod, row: int) -> None:
        if (running := self.get(job := group_of(pod))) is None:
            running = self[job] = Running(pod.created, Use())
        running.since = min(running.since, pod.created)
        running.used.add(asked_by(pod.requests))

    def remove(self, pod: Pod, row: int) -> None:
        used = self[job := group_of(pod)].used
        used.add(asked_by(pod.requests), -1)
        if not used:
            del self[job]


class ByNamespace(dict[str, Use]):
    def add(self, pod: Pod, row: int) -> None:
        self.setdefault(pod.namespace, Use()).add(asked_by(pod.requests))

    def remove(self, pod: Pod, row: int) -> None:
        self[pod.namespace].add(asked_by(pod.requests), -1)
        if not self[pod.namespace]:
            del self[pod.namespace]
