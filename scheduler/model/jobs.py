"""Which pods make up one job."""

from scheduler.model.pod import Pod

Job = tuple[str, ...]

_SPARK_APP = "spark-app-selector"  # a driver and its executors have different owners


def job_of(pod: Pod) -> Job | None:
    """None for a bare pod."""
    if pod.gang is not None:
        return pod.gang.gang
    if app := pod.labels.get(_SPARK_APP):
        return _SPARK_APP, pod.namespace, app
    if pod.owner is not None:
        return pod.owner.kind, pod.namespace, pod.owner.name, pod.owner.uid
    return None
