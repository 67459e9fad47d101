"""Plays the controllers and the kubelets of a running cluster, and judges each bind."""

import asyncio
import random
import re
import time
from collections import deque
from dataclasses import dataclass
from itertools import count, islice
from typing import NoReturn

from benchmarks.etcd import Entry, Etcd
from benchmarks.production.apps import App, Room
from benchmarks.production.cluster import Cluster, Loaded
from benchmarks.production.manifests import node_name
from benchmarks.production.stencils import restamped

_HEARTBEAT_SECONDS = 60  # of a node's status; no scheduler watches its Lease
_REPORT_SECONDS = 500  # between the status updates of a running pod
_NODE = re.compile(rb"node-(\d{5})")
_UNSCHEDULABLE = b"Unschedulable"


@dataclass
class Replica:
    app: App
    serial: int
    created: int
    due: float = 0.0  # when it was to be created, by the monotonic clock
    node: int = -1


class Churn:
    """It reads etcd, so it sees writes in their order and shares no encoding with a contestant."""

    def __init__(
        self, cluster: Cluster, loaded: Loaded, etcd: Etcd, tasks: asyncio.TaskGroup
    ) -> None:
        self._cluster, self._stencils = cluster, loaded.stencils
        self._etcd, self._tasks = etcd, tasks
        residents = [
            Replica(app, serial, loaded.created(serial), node=node)
            for serial, (app, node) in enumerate(cluster.residents())
        ]
        random.Random(0).shuffle(residents)
        self._running = deque(residents)  # in the order in which they end
        self._bound: deque[Replica] = deque()  # but not yet running
        self._arrivals: asyncio.Queue[Entry] = asyncio.Queue()
        self._ending: dict[bytes, Replica] = {}
        self._stuck = {
            self._stencils[app.name].key_of(serial) for serial, app in cluster.stuck_replicas()
        }
        self._serials = count(cluster.running_pods + cluster.stuck_pods)
        self._room = Room(cluster.cores)
        for each in residents:
            self._room.add(each.app, each.node)
        self.pending: dict[bytes, Replica] = {}
        self.unmarked = set(self._stuck)  # not yet reported as unschedulable
        self.waits: list[float] = []  # of each pod that was bound
        self.faults: list[str] = []

    def roll(self, due: float) -> None:
        """One step of a rollout: a pod ends, another of its app arrives, and a third starts."""
        self._arrive(self._running[0].app, due)
        self.end_one()
        self.start_one()

    def surge(self, pods: int) -> None:
        """The successors of the next pods to end arrive at once."""
        for old in list(islice(self._running, pods)):
            self._arrive(old.app, time.monotonic())

    def end_one(self) -> None:
        old = self._running.popleft()
        self._ending[key := self._stencils[old.app.name].key_of(old.serial)] = old
        self._tasks.create_task(self._etcd.delete(key))

    def start_one(self) -> None:
        """A status update, of the pod that was bound first and has had none, if there is one."""
        if self._bound:
            self._running.append(self._bound.popleft())
        self._report(self._running[-1])

    def observe(self, change: Entry) -> None:
        key, value = change
        if not value:
            if ended := self._ending.pop(key, None):
                self._room.add(ended.app, ended.node, -1)
            else:
                self.faults.append(f"{key.decode()} was evicted")
        elif key in self._stuck:
            if _NODE.search(value):
                self.faults.append(f"{key.decode()} fits nowhere, but was given a node")
            elif _UNSCHEDULABLE in value:
                self.unmarked.discard(key)
        elif key in self.pending and (found := _NODE.search(value)):
            self._judge_bind(self.pending.pop(key), int(found[1]))

    async def send_arrivals(self) -> NoReturn:
        """A few of these run at once. So a surge does not hold back the other writes."""
        while True:
            await self._etcd.put(await self._arrivals.get())

    async def send_heartbeats(self) -> NoReturn:
        keys = [f"/registry/minions/{node_name(n)}".encode() for n in range(self._cluster.nodes)]
        nodes = {key: await self._etcd.get(key) for key in keys}
        while True:
            for key, value in nodes.items():
                beat = Entry(key, restamped(value, int(time.time())))
                self._tasks.create_task(self._etcd.put(beat))
                await asyncio.sleep(_HEARTBEAT_SECONDS / len(nodes))

    async def send_reports(self) -> NoReturn:
        dice = random.Random(0)
        while True:
            await asyncio.sleep(_REPORT_SECONDS / self._cluster.running_pods)
            # Not of a pod that is about to end, which a late write would bring back.
            at = dice.randrange(len(self._running) // 2, len(self._running))
            self._report(self._running[at])

    def _arrive(self, app: App, due: float) -> None:
        new = Replica(app, next(self._serials), int(time.time()), due)
        entry = self._stencils[app.name].pending(new.serial, new.created)
        self.pending[entry.key] = new
        self._arrivals.put_nowait(entry)

    def _judge_bind(self, replica: Replica, node: int) -> None:
        self.waits.append(time.monotonic() - replica.due)
        if objection := self._room.objection(replica.app, node):
            self.faults.append(f"{replica.app.name} was bound to {node_name(node)}: {objection}")
        replica.node = node
        self._room.add(replica.app, node)
        self._bound.append(replica)

    def _report(self, replica: Replica) -> None:
        stencil, now = self._stencils[replica.app.name], int(time.time())
        entry = stencil.running(replica.serial, replica.created, replica.node, now)
        self._tasks.create_task(self._etcd.put(entry))
