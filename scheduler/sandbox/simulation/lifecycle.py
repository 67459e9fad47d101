"""The life of one pod on a simulated node. Time is passed in, and nothing here does I/O."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.model.pod import Pod
from scheduler.sandbox.simulation.containers import Containers
from scheduler.sandbox.simulation.objects import Watched
from scheduler.sandbox.simulation.use import MALFORMED_USE, Amounts, annotated_use

RUN_SECONDS = "berth.dev/simulated-run-seconds"
STOP_SECONDS = "berth.dev/simulated-stop-seconds"
_DEFAULTS = {RUN_SECONDS: 3.0, STOP_SECONDS: 1.0}
_MAX_SECONDS = 1_000_000
_KILLED_BY_SIGTERM = 143
OOM_KILLED = 137


class Refusal(NamedTuple):
    reason: str
    message: str


@dataclass
class Lifecycle:
    pod: Watched[Pod]
    arrived_at: float
    allocated: Watched[Pod] | None = None  # the pod as admitted, or as last resized
    rejection: Refusal | None = None
    pending_resize: Refusal | None = None
    started_at: float | None = None
    containers: Containers | None = None  # once it has started
    stopping_at: float | None = None
    ended_at: float | None = None
    exit_code: int = 0

    @property
    def is_over(self) -> bool:
        return self.rejection is not None or self.ended_at is not None or self.is_reported_over

    @property
    def is_reported_over(self) -> bool:
        return self.pod.body.get("status", {}).get("phase") in ("Succeeded", "Failed")

    @property
    def is_removable(self) -> bool:
        return self.pod.model.terminating and self.is_over

    @property
    def problem(self) -> str:
        """Why the pod cannot start, if one of its annotations is wrong."""
        for name in _DEFAULTS:
            if self._annotated(name) is None:
                return f"the annotation {name} must be a number from 0 to {_MAX_SECONDS}"
        return MALFORMED_USE if annotated_use(self.pod.body) is None else ""

    def use(self) -> dict[str, Amounts]:
        """By running container."""
        return {} if self.containers is None or self.is_over else self.containers.use()

    def advance(self, now: float) -> float:
        """Move on to `now`, and return when to do so again, which may be never."""
        if self.is_over or self.allocated is None:
            return math.inf
        if self.pod.model.terminating:
            self.stopping_at = now if self.stopping_at is None else self.stopping_at
        elif self.started_at is None and not self.problem:
            self.started_at, self.containers = now, Containers(self.allocated.body, now)
        restarts = math.inf
        if self.containers is not None and self.stopping_at is None:
            restarts = self.containers.advance(self.pod.body, self.allocated.body, now)
        if self._is_killed_for_good:
            self.ended_at, self.exit_code = now, OOM_KILLED
            return math.inf
        finishes, stops = self._finishes_at(), self._stops_at()
        if now < min(finishes, stops):
            return min(finishes, stops, restarts)
        self.ended_at = now
        # A server exits cleanly when told to. A job that is cut short must not count as done.
        if stops < finishes and (self._runs_to_completion or self.started_at is None):
            self.exit_code = _KILLED_BY_SIGTERM
        return math.inf

    @property
    def _runs_to_completion(self) -> bool:
        return self.pod.body["spec"].get("restartPolicy") in ("Never", "OnFailure")

    @property
    def _is_killed_for_good(self) -> bool:
        is_down = self.containers is not None and self.containers.running_since is None
        never = self.pod.body["spec"].get("restartPolicy") == "Never"
        return is_down and (never or self.stopping_at is not None)

    def _finishes_at(self) -> float:
        since = self.containers.running_since if self.containers else None
        if since is None or not self._runs_to_completion:
            return math.inf
        return since + self._seconds(RUN_SECONDS)

    def _stops_at(self) -> float:
        if self.stopping_at is None:
            return math.inf
        if self.started_at is None:
            return self.stopping_at
        grace: int = self.pod.body["metadata"].get("deletionGracePeriodSeconds", 0)
        return self.stopping_at + min(grace, self._seconds(STOP_SECONDS))

    def _seconds(self, name: str) -> float:
        seconds = self._annotated(name)
        return _DEFAULTS[name] if seconds is None else seconds

    def _annotated(self, name: str) -> float | None:
        value = self.pod.body["metadata"].get("annotations", {}).get(name, _DEFAULTS[name])
        with suppress(ValueError):
            if 0 <= float(value) <= _MAX_SECONDS:
                return float(value)
        return None
