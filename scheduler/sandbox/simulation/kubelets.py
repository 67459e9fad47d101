"""Plays the kubelet of every node in a cluster.

Pods are admitted in the order of the watch, as room freed before a bind is always seen before it.
Each bound pod then has a task that keeps its status up to date.
"""

import asyncio
import json
import logging
import math
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.adapters.kube.watch import follow
from scheduler.model.kind import Kind
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.sandbox.client import Json
from scheduler.sandbox.simulation.admission import admit
from scheduler.sandbox.simulation.lifecycle import Lifecycle
from scheduler.sandbox.simulation.nodes import registration
from scheduler.sandbox.simulation.objects import NODES, PODS, Watched
from scheduler.sandbox.simulation.pod_status import pod_status
from scheduler.sandbox.simulation.use import MALFORMED_USE, annotated_use

log = logging.getLogger(__name__)

_CONCURRENT_WRITES = 16
_RETRY_SECONDS = 1.0


@dataclass
class _Tended:
    lifecycle: Lifecycle
    changed: asyncio.Event
    task: asyncio.Task[None]


def _warn_of_use(old: Watched[Any] | None, new: Watched[Any]) -> None:
    """Neither a node nor a running pod has a status that could say it."""
    if annotated_use(new.body) is None and (old is None or annotated_use(old.body) is not None):
        log.warning("%s: %s", new.key, MALFORMED_USE)


class Kubelets:
    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._writes = asyncio.Semaphore(_CONCURRENT_WRITES)
        self._tasks = asyncio.TaskGroup()
        self.nodes: dict[str, Watched[Node]] = {}
        self.lifecycles: dict[str, Lifecycle] = {}
        self._registering: dict[str, asyncio.Task[None]] = {}
        self._pods: dict[str, _Tended] = {}
        self._on_node: defaultdict[str, dict[str, Lifecycle]] = defaultdict(dict)
        self._unlisted: dict[Kind[Any], set[str]] = {}  # Only while a list is under way.

    async def run(self) -> None:
        async with self._tasks:
            for kind in (NODES, PODS):
                self._tasks.create_task(follow(self._client, kind, self))

    def listing(self, kind: Kind[Any]) -> None:
        self._unlisted[kind] = set(self._pods if kind is PODS else self.nodes)

    def listed(self, kind: Kind[Any]) -> None:
        for key in self._unlisted[kind]:
            self._forget(kind, key)
        del self._unlisted[kind]
        for name in self.nodes:
            self._admit(name)

    def seen(self, kind: Kind[Any], obj: Watched[Any]) -> None:
        self._unlisted.get(kind, set()).discard(obj.key)
        if kind is PODS:
            self._see_pod(obj)
        else:
            self._see_node(obj)

    def gone(self, kind: Kind[Any], obj: Watched[Any]) -> None:
        self._forget(kind, obj.key)

    def unreadable(self, kind: Kind[Any], key: str, error: Exception) -> None:
        log.warning("cannot read %s among the %s: %s", key, kind.plural, error)

    def served(self, kind: Kind[Any], is_served: bool) -> None:
        """Every cluster has pods and nodes."""

    def interrupted(self, kind: Kind[Any]) -> None:
        """Pods keep running, as on a node that has lost the API server."""

    def resumed(self, kind: Kind[Any]) -> None:
        """Whatever was missed has been delivered."""

    def _see_node(self, node: Watched[Node]) -> None:
        if outdated := self._registering.pop(node.key, None):
            outdated.cancel()
        if patch := registration(node.body, time.time()):
            self._registering[node.key] = self._tasks.create_task(self._register(node.key, patch))
        else:
            _warn_of_use(self.nodes.get(node.key), node)
            self.nodes[node.key] = node
            self._admit(node.key)

    def _see_pod(self, pod: Watched[Pod]) -> None:
        if pod.key in self._pods and self._pods[pod.key].lifecycle.pod.uid != pod.uid:
            self._forget(PODS, pod.key)
        if not (node := pod.model.node_name):
            return
        if tended := self._pods.get(pod.key):
            _warn_of_use(tended.lifecycle.pod, pod)
            tended.lifecycle.pod = pod
            tended.changed.set()
        else:
            lifecycle, changed = Lifecycle(pod, arrived_at=time.time()), asyncio.Event()
            task = self._tasks.create_task(self._tend(lifecycle, changed))
            self._pods[pod.key] = _Tended(lifecycle, changed, task)
            self.lifecycles[pod.key] = self._on_node[node][pod.key] = lifecycle
        self._admit(node)

    def _forget(self, kind: Kind[Any], key: str) -> None:
        if kind is NODES:
            self.nodes.pop(key, None)
        elif tended := self._pods.pop(key, None):
            tended.task.cancel()
            node = tended.lifecycle.pod.model.node_name
            del self.lifecycles[key], self._on_node[node][key]
            self._admit(node)

    def _admit(self, name: str) -> None:
        # Until a list is whole, deleted pods may still seem to hold room.
        if name in self.nodes and not self._unlisted:
            for lifecycle in admit(self.nodes[name].model, self._on_node[name].values()):
                self._pods[lifecycle.pod.key].changed.set()

    async def _register(self, name: str, patch: Json) -> None:
        while not await self._write("PATCH", f"{NODES.path}/{name}/status", patch):
            await asyncio.sleep(_RETRY_SECONDS)

    async def _tend(self, lifecycle: Lifecycle, changed: asyncio.Event) -> None:
        pod = lifecycle.pod.model
        path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
        this_pod = {"uid": pod.uid}
        reported = None
        while True:
            changed.clear()
            due = lifecycle.advance(time.time())
            status = pod_status(lifecycle)
            if status is not None and status != reported:
                patch = {"metadata": this_pod, "status": status}
                if await self._write("PATCH", f"{path}/status", patch):
                    reported = status
                    continue
                due = time.time() + _RETRY_SECONDS
            elif lifecycle.is_removable:
                options = {"gracePeriodSeconds": 0, "preconditions": this_pod}
                if await self._write("DELETE", path, options):
                    return
                due = time.time() + _RETRY_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(None if math.isinf(due) else due - time.time()):
                    await changed.wait()

    async def _write(self, method: str, path: str, body: Json) -> bool:
        """Whether the write is settled: done, or overtaken by a change that the watch will show."""
        async with self._writes:
            # The watch often shows a write before its reply comes, which cancels the writer.
            # Cancelling the request too would cost the open connections.
            return await asyncio.shield(self._tasks.create_task(self._send(method, path, body)))

    async def _send(self, method: str, path: str, body: Json) -> bool:
        media = "strategic-merge-patch+json" if method == "PATCH" else "json"
        try:
            await self._client.request(
                method, path, json.dumps(body).encode(), content_type=f"application/{media}"
            )
        except ApiError as error:
            if not (isinstance(error, Refused) and error.code in (404, 409)):
                log.warning("%s", error)
                return False
        return True
