"""Keeps each federated Job of the hub, and its one copy.

On the hub it needs: get and patch on jobs, update on jobs/status, create on events
(events.k8s.io), list on priorityclasses, and get on the namespace kube-system.
On a member: get, create, patch and delete on jobs, and list on pods. It also tries to get the
namespaces, serviceaccounts, persistentvolumeclaims, resourceclaims, resourceclaimtemplates,
configmaps and secrets that a Job names, and goes on with a note where it may not.
"""

import asyncio
from collections import Counter
from typing import NoReturn

from scheduler.adapters.kube.client import ApiClient
from scheduler.analysis.federation.choosing import Strategy
from scheduler.live.federation.fleet import Fleet
from scheduler.operators.hosting import Body


class JobKeeper:
    def __init__(
        self, hub: ApiClient, fleet: Fleet, strategy: Strategy, start_timeout: float
    ) -> None:
        self.sent: Counter[str] = Counter()  # copies let run, by member
        self.withdrawn: Counter[tuple[str, str]] = Counter()  # by member and the event's reason

    @property
    def waiting(self) -> int:
        """The Jobs that no member has."""
        return 0

    def observe(self, body: Body, *, is_gone: bool) -> None:
        """Any Job of the hub, on the main loop."""

    async def run(self) -> NoReturn:
        """Only while this process leads."""
        while True:
            await asyncio.Future()
