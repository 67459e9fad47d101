"""How an API server answers the engine's writes."""

import json

import msgspec

from scheduler.engine.actions import Bind, Evict, Fence, Patch, Report
from scheduler.engine.events import Done, Refused
from tests.reference.cluster import dig
from tests.support.store import Store
from tests.support.watches import KINDS

PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}


class Server(Store):
    def perform(self, write):
        return self._patch_object(write) if isinstance(write, Patch) else self._write_pod(write)

    def _patch_object(self, patch):
        [kind] = [name for name, kind in KINDS.items() if kind is patch.kind]
        stored = self.cluster.get(kind, patch.key)
        if stored is None:
            return Refused(patch, 404, "not found")
        if stored["metadata"]["resourceVersion"] != patch.version:
            return Refused(patch, 409, "the object has been modified")
        body = json.loads(msgspec.json.encode(patch.change.body))
        is_status = patch.change.subresource == "status"
        allowed = {part: value for part, value in body.items() if (part == "status") == is_status}
        return Done(patch, self.patch(stored, allowed)["metadata"]["resourceVersion"])

    def _write_pod(self, write):
        stored = self.cluster.get("Pod", write.pod.key)
        if stored is None:
            return Refused(write, 404, "not found")
        metadata = stored["metadata"]
        names_no_version = isinstance(write, Evict) or getattr(write, "by", None)
        is_current = names_no_version or metadata["resourceVersion"] == write.pod.version
        if metadata["uid"] != write.pod.uid or not is_current:
            return Refused(write, 409, "the object has been modified")
        match write:
            case Bind(_, node):
                scheduled = _with_condition(stored, {"type": "PodScheduled", "status": "True"})
                added = {"annotations": dict(write.annotations)} if write.annotations else {}
                self.patch(
                    stored, {"metadata": added, "spec": {"nodeName": node}, "status": scheduled}
                )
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
