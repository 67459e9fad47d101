"""A hub and members in memory, with only what the protocol rests on: versions and UIDs."""

import asyncio
import itertools
import json
from copy import deepcopy
from types import SimpleNamespace

from scheduler.adapters.kube.errors import Refused, Unreachable
from scheduler.analysis.federation.site import Site
from scheduler.model.federation.member import Member
from scheduler.model.federation.wishes import MANAGER, ORIGIN
from tests.builders import node
from tests.support.explaining import world_of
from tests.support.objects import namespace

DONE = {
    "startTime": "2026-01-01T00:00:00Z",
    "succeeded": 1,
    "conditions": [{"type": "Complete", "status": "True"}],
}
_numbers = itertools.count(1)


def job(name="train", annotations=None, cpu="1", pod=None, **spec):
    container = {"name": "c", "image": "i", "resources": {"requests": {"cpu": cpu}}}
    template = {"spec": {"restartPolicy": "Never", "containers": [container], **(pod or {})}}
    annotations = {f"berth.dev/{key}": value for key, value in (annotations or {}).items()}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": "default", "annotations": annotations},
        "spec": {"managedBy": MANAGER, "parallelism": 1, "template": template, **spec},
    }


def merged(old, patch):
    if not isinstance(patch, dict):
        return patch
    new = (old or {}) | {key: merged((old or {}).get(key), value) for key, value in patch.items()}
    return {key: value for key, value in new.items() if value is not None}


class Server:
    """It is its own client, which answers at once."""

    def __init__(self):
        self.jobs, self.events, self.time = {}, [], 1e9
        self.is_silent, self.heeds_versions = False, True
        self.refusals = {}  # by a method and the end of a path
        self.others = {}  # the reply to a GET, by the end of its path
        self.on_write = lambda job, is_gone: None

    def now(self):
        return self.time

    def put(self, job):
        number = next(_numbers)
        metadata = {"uid": f"uid-{number}", "creationTimestamp": f"{number:020}"} | job["metadata"]
        job = job | {"metadata": metadata | {"resourceVersion": str(number)}}
        self.jobs[metadata["name"]] = job
        if is_gone := "deletionTimestamp" in metadata and not metadata.get("finalizers"):
            del self.jobs[metadata["name"]]
        self.on_write(job, is_gone)
        return job

    def edit(self, name="train", **patch):
        return self.put(merged(self.jobs[name], patch))

    async def request(self, method, path, body=None, **_):
        await asyncio.sleep(0)
        return self.answer(method, path, body)

    def answer(self, method, path, body):
        if self.is_silent:
            raise Unreachable("silent")
        for (verb, end), (code, message) in self.refusals.items():
            if verb == method and path.endswith(end):
                raise Refused(message, code, "", message)
        body = json.loads(body or "null")
        if path.endswith("/events"):
            self.events.append((body["reason"], body["note"]))
        found = next(
            (each for end, each in self.others.items() if path.endswith(end)), {"items": []}
        )
        if "/jobs" in path:
            found = self._of_jobs(method, path.removesuffix("/status").rpartition("/")[2], body)
        if found is None:
            raise Refused("not found", 404, "NotFound")
        return json.dumps(found).encode()

    def _of_jobs(self, method, name, body):
        if method == "POST":
            if body["metadata"]["name"] in self.jobs:
                raise Refused("exists", 409)
            return self.put(body)
        old = self.jobs.get(name)
        if method == "GET" or old is None:
            return old
        named = body.get("preconditions") or body["metadata"]
        for field in ("uid", "resourceVersion")[: 1 + self.heeds_versions]:
            if named.get(field, old["metadata"][field]) != old["metadata"][field]:
                raise Refused("changed", 409)
        if method == "DELETE":
            leaving = {"deletionTimestamp": "now", "finalizers": ["foregroundDeletion"]}
            return self.edit(name, metadata=leaving)
        return self.put(old | {"status": body["status"]} if method == "PUT" else merged(old, body))


class Link(SimpleNamespace):
    def __init__(self, name, server, client=None, site=None, cpu="4"):
        site = site or Site(Member(name), world_of(namespace("default"), node("n", cpu)))
        super().__init__(site=site, server=server, client=client or server, identity=f"id-{name}")
        self.fault, self.silent_seconds = None, 0.0
        self.catch_up()

    def catch_up(self):
        self.is_current = not self.server.is_silent
        self.site.obstacle = "" if self.is_current else "it is not ready"
        if self.is_current:
            jobs = self.server.jobs.values()
            labelled = [each for each in jobs if ORIGIN in each["metadata"].get("labels", ())]
            self.copies = {each["metadata"]["labels"][ORIGIN]: deepcopy(each) for each in labelled}
        elif not hasattr(self, "copies"):
            self.copies = {}
