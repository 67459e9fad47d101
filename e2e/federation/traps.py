"""Stops each Job at a write of its own, so that one kill finds them all at different steps."""

import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from e2e.support.proxy import FaultProxy, _drop
from scheduler.model.federation.record import RECORD


@dataclass
class Trap:
    story: str
    step: str
    fate: str  # the write has "landed" by the kill, lands "late", or lands "last", with no Job left
    caught: tuple = ()  # the proxy and the request

    @property
    def name(self):
        return f"{self.story}-{self.step}-{self.fate}"

    def land(self):
        """Returns the API server's status."""
        proxy, request = self.caught
        return proxy._run(proxy._deliver(request))


class TrappingProxy(FaultProxy):
    """`traps` are by Job, and shared. Once one has sprung, no write about its Job gets through."""

    def __init__(self, cluster, traps, *, is_hub):
        super().__init__(cluster.plane)
        self._traps, self._step_of = traps, _hub_step if is_hub else _member_step
        self.steps = set()  # of every write that came

    async def _relay(self, client, request):
        _, jobs, rest = urlsplit(request.path).path.partition("/namespaces/default/jobs")
        if jobs and request.method != "GET":
            name = rest.split("/")[1] if rest else request.json()["metadata"]["name"]
            self.steps.add(step := self._step_of(request))
            trap = self._traps.get(name)
            if trap and not trap.caught and trap.step == step:
                if trap.fate == "landed" and await self._deliver(request) == 409:
                    return _drop(client)  # it changed nothing, and will be made again
                trap.caught = self, request
            if trap and trap.caught:
                return _drop(client)
        return await super()._relay(client, request)


def _member_step(request):
    return {"POST": "create", "PATCH": "unsuspend", "DELETE": "delete"}[request.method]


def _hub_step(request):
    body = request.json()
    if request.method == "PUT":
        return "complete" if "completionTime" in body["status"] else "mirror"
    if "annotations" not in body["metadata"]:
        return "let-go"
    record = json.loads(body["metadata"]["annotations"][RECORD])
    marks = {"withdrawing": "withdraw", "started": "start", "copyUid": "sent", "member": "claim"}
    return next((step for field, step in marks.items() if record.get(field)), "vacate")
