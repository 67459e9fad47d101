"""Queues and their pods, as plain dicts."""

from tests.builders import pod

LABEL = "berth.dev/queue"
GPU = "nvidia.com/gpu"


def queue(name, **spec):
    """For a server in memory, which tells objects apart by `kind` alone."""
    header = {"apiVersion": "berth.dev/v1alpha1", "kind": "Queue.berth.dev"}
    return {**header, "metadata": {"name": name}, "spec": spec}


def real_queue(name, **spec):
    return queue(name, **spec) | {"kind": "Queue"}


def into(queue_name, made):
    made["metadata"]["labels"] = {**made["metadata"]["labels"], LABEL: queue_name}
    return made


def queued(queue_name, count, cpu="1", *, prefix=None, **fields):
    """They are called a-0, a-1 and so on, after their queue."""
    names = (f"{prefix or queue_name}-{n}" for n in range(count))
    return [into(queue_name, pod(name, cpu, **fields)) for name in names]
