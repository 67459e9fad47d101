"""Keeps a small cluster nearly full, with pods always coming, going and waiting."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

from e2e.chaos import claims, jobs, sharing
from e2e.chaos.checker import Node
from e2e.support.api import Api, RequestError
from tests.builders import ZONE, anti_affinity, node, pod, priority_class

NODES = [Node(f"n{n}", 4000, "ab"[n % 2], tainted=n == 0) for n in range(10)]

_WAITING = 12
_LEAVING_PER_TICK = 3
_TICK_SECONDS = 0.15
_TAINT = {"key": "reserved", "effect": "NoSchedule"}


def prepare(api, *, is_mixed):
    claims.prepare(api, NODES)
    if is_mixed:
        sharing.prepare(api)
    for name, value in (("middle", 10), ("high", 100)):
        api.create(priority_class(name, value))
    api.create(jobs.PRIORITY_CLASS)
    for each in NODES:
        labels, taints = {"zone": each.zone, ZONE: each.zone}, [_TAINT] * each.tainted
        api.create(node(each.name, f"{each.millicores}m", labels=labels, taints=taints))


class Load:
    """It also stands in for the kubelets, which end the pods that were evicted.

    Only a mixed load has what is Berth's own: gangs, queues and locality hints.
    """

    def __init__(self, plane, seed, *, with_claims, is_mixed):
        self._plane, self._dice, self._serials = plane, random.Random(f"load/{seed}"), count()
        self._stopped = threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self._with_claims, self._is_mixed = with_claims, is_mixed
        self.is_churning = True

    def __enter__(self):
        self._running = self._pool.submit(self._run)
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._pool.shutdown()
        self._running.result()  # a load that died would prove nothing

    def _run(self):
        with closing(Api(self._plane)) as api:
            while not self._stopped.wait(_TICK_SECONDS):
                with suppress(RequestError):  # the API server is down
                    self._tick(api)

    def _tick(self, api):
        dice, pods = self._dice, api.list("pods")
        if self._with_claims:
            claims.reconcile(api, {each["metadata"]["name"] for each in pods})
        leaving = [each for each in pods if "deletionTimestamp" in each["metadata"]]
        members = [each for each in pods if each["metadata"]["labels"]["app"] == jobs.APP]
        pods = [each for each in pods if each not in members]
        if self._is_mixed:
            staying = [each for each in members if each not in leaving]
            jobs.reconcile(api, staying, dice, self._next_name, is_churning=self.is_churning)
        placed = [each for each in pods if each["spec"].get("nodeName") and each not in leaving]
        waiting = [each for each in pods if not each["spec"].get("nodeName")]
        if self.is_churning:
            # While nothing is bound the cluster must stay full, or a late bind could do no harm.
            leaving += dice.sample(placed, _LEAVING_PER_TICK) if len(placed) > 24 else []
            # Mostly the youngest, or a pod would be gone by the time its delayed bind lands.
            by_age = sorted(waiting, key=lambda each: int(each["metadata"]["name"][1:]))
            impatient = by_age if dice.random() < 0.2 else by_age[-3:]
            leaving += dice.sample(impatient, 1) if len(waiting) >= _WAITING else []
        for each in leaving:
            api.delete("pods", each["metadata"]["name"])
        for _ in range((_WAITING - len(waiting)) * self.is_churning):
            api.create(self._next_pod(api))

    def _next_name(self):
        return f"p{next(self._serials)}"

    def _next_pod(self, api):
        dice, app = self._dice, self._dice.choice("uvwxyz")
        made = pod(
            self._next_name(),
            dice.choice(["500m", "1", "1", "1500m", "2"]),
            labels={"app": app},
        )
        spec = made["spec"]
        if dice.random() < 0.25:
            spec["priorityClassName"] = dice.choice(["middle", "middle", "high"])
        elif self._is_mixed and dice.random() < 0.35:
            sharing.enqueue(made, dice)
        elif self._with_claims:  # the checker judges an eviction by its preemptor's other needs
            claims.equip(api, made, dice)
        if self._is_mixed and dice.random() < 0.2:
            sharing.hint(made, NODES, dice)
        if dice.random() < 0.2:
            spec["affinity"] = anti_affinity({"app": app})
        if dice.random() < 0.2:
            spec["nodeSelector"] = {"zone": dice.choice("ab")}
        if dice.random() < 0.3:
            spec["tolerations"] = [{"key": _TAINT["key"], "operator": "Exists"}]
        if dice.random() < 0.15:
            spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
        return made
