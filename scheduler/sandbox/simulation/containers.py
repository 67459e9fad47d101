"""A started pod's containers against their limits: throttling, OOM kills and resizes."""

import math
from typing import NamedTuple

from scheduler.model.requests import MEMORY
from scheduler.sandbox.client import Json
from scheduler.sandbox.simulation.use import (
    Amounts,
    amount_of,
    annotated_use,
    default_use,
    lasting_containers,
)

# A kubelet also restarts at once the first time, but then waits from 10 s up to 5 minutes.
_BACKOFF_SECONDS = (0, 1, 2, 4, 8, 16, 30)


class Kill(NamedTuple):
    started_at: float
    at: float
    backoff: int


class Containers:
    """Only the first can pass its memory limit, so the restarts are its own."""

    def __init__(self, pod: Json, now: float) -> None:
        # Fixed at the start, or use would follow every resize.
        self._default = default_use(pod)
        self._wanted = self._default
        self.first: str = pod["spec"]["containers"][0]["name"]
        self.in_force = {each["name"]: each for each in lasting_containers(pod)}
        self.resize_error = ""
        self.running_since: float | None = now
        self.last_kill: Kill | None = None
        self.restarts = 0
        self._kills_at_this_size = 0
        self._restart_at = math.inf

    def use(self) -> dict[str, Amounts]:
        """Of those that run."""
        return {
            name: {
                resource: min(amount, amount_of(self.in_force[name], "limits", resource) or amount)
                for resource, amount in amounts.items()
            }
            for name, amounts in self._wanted.items()
            if self._is_running(name)
        }

    def advance(self, pod: Json, allocated: Json, now: float) -> float:
        """Move on to `now`, and return when the next restart is due."""
        own = {**self._default[self.first], **(annotated_use(pod) or {})}
        self._wanted = self._default | {self.first: own}
        self._resize(allocated, now)
        while True:
            limit = amount_of(self.in_force[self.first], "limits", MEMORY)
            if self.running_since is not None and 0 < limit < own[MEMORY]:
                backoff = _BACKOFF_SECONDS[min(self._kills_at_this_size, len(_BACKOFF_SECONDS) - 1)]
                self.last_kill = Kill(self.running_since, now, backoff)
                self.running_since, self._restart_at = None, now + backoff
                self._kills_at_this_size += 1
            if now < self._restart_at or pod["spec"].get("restartPolicy") == "Never":
                return self._restart_at
            self.running_since, self._restart_at = now, math.inf
            self.restarts += 1

    def _is_running(self, name: str) -> bool:
        return name != self.first or self.running_since is not None

    def _resize(self, allocated: Json, now: float) -> None:
        wanted = {each["name"]: each for each in lasting_containers(allocated)}
        self.resize_error = "; ".join(filter(None, map(self._objection, wanted.values())))
        if self.resize_error:
            return
        if wanted[self.first].get("resources") != self.in_force[self.first].get("resources"):
            self._kills_at_this_size = 0
            if self.running_since is None:
                self._restart_at = now
        self.in_force = wanted

    def _objection(self, container: Json) -> str:
        name = container["name"]
        limit = amount_of(container, "limits", MEMORY)
        is_lower = 0 < limit < (amount_of(self.in_force[name], "limits", MEMORY) or math.inf)
        restarts = {"resourceName": MEMORY, "restartPolicy": "RestartContainer"}
        if not is_lower or restarts in container.get("resizePolicy", ()):
            return ""
        used = self._wanted[name][MEMORY]
        if used < limit or not self._is_running(name):
            return ""
        return (
            f'attempting to set container "{name}" memory limit ({limit}) '
            f"below current usage ({used})"
        )
