"""What pods show of a scheduler's work. A second profile, or one with no election, has no Lease."""

import math
from contextlib import suppress

import msgspec

from scheduler.config.schema import DEFAULT_SCHEDULER
from scheduler.model.kind import Json
from scheduler.model.pod import Pod, parse_pod
from scheduler.model.snapshot import Snapshot


def was_refused(pod: Pod) -> bool:
    """The API server itself marks a gated pod."""
    return pod.unscheduled is not None and pod.unscheduled.reason != "SchedulingGated"


class Sightings:
    """By `schedulerName`. A pod that goes is not forgotten."""

    def __init__(self) -> None:
        self._bound = {DEFAULT_SCHEDULER}  # every cluster has one, even where its Lease is hidden
        self._refused: dict[str, float] = {}  # when the newest such pod was created

    def note(self, pod: Pod, json: Json) -> None:
        name = pod.scheduler_name
        if pod.node_name:
            # A pod that was created with a nodeName lacks the condition, until a kubelet adds it.
            if name not in self._bound and b'"PodScheduled"' in bytes(json):
                self._bound.add(name)
        elif was_refused(pod):
            created = pod.created if pod.created < math.inf else 0.0
            self._refused[name] = max(created, self._refused.get(name, 0.0))

    def has_worked(self, name: str) -> bool:
        return name in self._bound or name in self._refused

    def has_refused_since(self, name: str, moment: float) -> bool:
        return self._refused.get(name, -math.inf) > moment


def sightings_in(snapshot: Snapshot, name: str) -> Sightings:
    """Of one name. Only the pods that mention it are parsed."""
    sightings, quoted = Sightings(), msgspec.json.encode(name)
    for json in snapshot.of("Pod").values():
        if quoted in bytes(json):
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                sightings.note(parse_pod(json), json)
    return sightings
