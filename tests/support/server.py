"""How an API server answers the engine's writes."""

from scheduler.engine.actions import Bind, Evict, Fence, Report
from scheduler.engine.events import Done, Refused
from tests.reference.cluster import dig
from tests.support.store import Store

PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}


class Server(Store):
    def perform(self, write):
        stored = self.cluster.get("Pod", write.pod.key)
        if stored is None:
            return Refused(write, 404, "not found")
        metadata = stored["metadata"]
        is_current = isinstance(write, Evict) or metadata["resourceVersion"] == write.pod.version
        if metadata["uid"] != write.pod.uid or not is_current:
            return Refused(write, 409, "the object has been modified")
        match write:
            case Bind(_, node):
                scheduled = _with_condition(stored, {"type": "PodScheduled", "status": "True"})
                self.patch(stored, {"spec": {"nodeName": node}, "status": scheduled})
                return Done(write)
            case Evict():
                self.terminate(self.patch_status(stored, _with_condition(stored, PREEMPTED)))
                return Done(write)
            case Fence(pod):
                stored = self.patch(stored, {"metadata": {"annotations": {"fence": pod.version}}})
            case Report(pod, reason, message, nominated):
                condition = {"type": "PodScheduled", "status": "False", "reason": reason}
                condition |= {"message": message, "observedGeneration": pod.generation}
                nomination = {"nominatedNodeName": nominated or None}
                stored = self.patch_status(stored, _with_condition(stored, condition) | nomination)
        return Done(write, stored["metadata"]["resourceVersion"])


def _with_condition(pod, new):
    others = [c for c in dig(pod, "status", "conditions", default=[]) if c["type"] != new["type"]]
    return {"conditions": [*others, new]}
