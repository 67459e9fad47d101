"""Pods, policies and facts for the resizing operator."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from scheduler.model.resize_policy import Mode, ResizePolicy
from scheduler.model.resize_record import ANNOTATION, Record
from scheduler.model.sizes import Size, as_resources
from scheduler.model.usage import Reading
from scheduler.operators.resizing.deciding import Facts
from scheduler.operators.resizing.subject import parse_subject

NOW, MI, DAY = 1_800_000_000, 2**20, 86_400
MEMORY = ("main", "memory")
BOUNDS = {"least": {}, "most": {"cpu": 8000, "memory": 8000 * MI}}
APPLY = ResizePolicy("a/p", "", "", 1, {}, mode=Mode.APPLY, step_percent=25, **BOUNDS)
RESTORE = replace(APPLY, mode=Mode.RESTORE)
DEFERRED = [{"type": "PodResizePending", "reason": "Deferred"}]
FAILED = [{"type": "PodResizeInProgress", "reason": "Error"}]


def mebi(request, limit):
    return Size(request * MI, limit * MI)


def stamp(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def subject(memory, cpu=(0, 0), *, actual=None, killed=0, restarts=(), record=None, **more):
    resources = as_resources({"cpu": Size(*cpu), "memory": memory})
    rules = [{"resourceName": each, "restartPolicy": "RestartContainer"} for each in restarts]
    end = {"terminated": {"reason": "OOMKilled", "finishedAt": stamp(killed)}}
    status = {
        "name": "main",
        "state": {"running": {"startedAt": stamp(NOW - 100)}},
        "lastState": end if killed else {},
        "resources": as_resources({"cpu": Size(*cpu), "memory": actual or memory}),
    }
    text = record if isinstance(record, str) else msgspec.json.encode(record).decode()
    conditions = [each | {"status": "True"} for each in more.pop("conditions", ())]
    owner = {"kind": "StatefulSet", "name": "web", "uid": "o", "controller": True}
    identity = {"name": more.pop("name", "web-0"), "uid": "u", "ownerReferences": [owner]}
    phase = more.pop("phase", "Running")
    body = {
        "metadata": identity
        | {"namespace": "a", "annotations": {ANNOTATION: text} if record else {}},
        "spec": {"containers": [{"name": "main", "resources": resources, "resizePolicy": rules}]}
        | more,
        "status": {"phase": phase, "containerStatuses": [status], "conditions": conditions},
    }
    return parse_subject(json.dumps(body).encode())


def facts(wanted=None, use=10, now=NOW, read_at=None, **more):
    readings = {} if use is None else {"main": Reading(read_at or now, 15, use, use * MI)}
    return Facts(now, {MEMORY: wanted} if wanted else {}, readings, **more)


def recorded(original, **fields):
    return Record("u", {"main": as_resources({"memory": original})}, **fields)


def limit_range(**item):
    return [{"metadata": {"name": "r"}, "spec": {"limits": [{"type": "Container"} | item]}}]
