"""A pod that cannot be in the queue that it names."""

from scheduler.analysis.world import World
from scheduler.config.findings import nearest
from scheduler.model.kinds import QUEUE
from scheduler.model.pod import Pod
from scheduler.model.queue import QUEUE_LABEL


def on_mistake(world: World, pod: Pod, mistake: str) -> str:
    known = world.cluster.objects(QUEUE).by_key
    named = pod.labels.get(QUEUE_LABEL) or world.cluster.shares.inherited(pod.namespace)
    like = nearest(named, known) if named and named not in known else None
    return f"It waits for its queue: {mistake}" + (f"; did you mean {like}?" if like else ".")
