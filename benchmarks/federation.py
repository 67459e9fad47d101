"""How long it takes to choose among 20 members of 1,000 nodes, in one process."""

import json
import random
import time
from collections.abc import Generator
from statistics import median, quantiles
from typing import NamedTuple, cast

from benchmarks.objects import HOST, Json, nodes, pod
from benchmarks.report import table
from scheduler.analysis.federation.choosing import Choice, Strategy, choose_in_steps
from scheduler.analysis.federation.site import Site
from scheduler.analysis.world import World
from scheduler.model.errors import BerthError
from scheduler.model.federation.member import Member
from scheduler.model.federation.wishes import Wishes
from scheduler.model.snapshot import Snapshot

MEMBERS = 20
_NODES_OF_SIZE = 5  # a member has a fifth of the benchmark's nodes
_JOBS = 100
_TARGET_MILLISECONDS = 20
_RESIDENT_MILLICORES = 250


class Case(NamedTuple):
    name: str
    pods: int
    millicores: int = 500
    is_repelling: bool = False
    fits: bool = True
    strategy: Strategy = Strategy.SPREAD


CASES = (
    Case("1 pod", 1),
    Case("10 pods", 10),
    Case("100 pods", 100),
    Case("100 pods, packed", 100, strategy=Strategy.PACK),
    Case("1,000 pods", 1000, 100),
    Case("10 pods with anti-affinity", 10, is_repelling=True),
    Case("100 pods with anti-affinity", 100, is_repelling=True),
    Case("10 pods that fit every member's totals, and no node", 10, 3500, fits=False),
)


def measure(size: int, repeats: int) -> str:
    sites = [_site(number, size // _NODES_OF_SIZE) for number in range(MEMBERS)]
    rows = []
    for case in CASES:
        scaled = case._replace(pods=max(1, min(case.pods, case.pods * size // 5000)))
        times = [each for _ in range(repeats) for each in _milliseconds(scaled, sites)]
        verdict = "met" if median(times) < _TARGET_MILLISECONDS else "missed"
        rows.append(
            [case.name, f"{median(times):.1f}", f"{quantiles(times, n=20)[-1]:.1f}", verdict]
        )
    return table(["Job", "Median, ms", "95th percentile", f"Under {_TARGET_MILLISECONDS} ms"], rows)


def at_once(steps: Generator[None, None, Choice]) -> Choice:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return cast(Choice, end.value)


def _milliseconds(case: Case, sites: list[Site]) -> list[float]:
    """Each Job asks for another amount, and counts against its member from then on."""
    times, sent = [], []
    for number in range(_JOBS):
        job = _job(case, number)
        started = time.perf_counter()
        site, seats, refusals = at_once(choose_in_steps(job, Wishes(), sites, case.strategy))
        if site is not None:
            site.expect(job["metadata"]["uid"], seats)
            sent.append((site, job["metadata"]["uid"]))
        times.append(1000 * (time.perf_counter() - started))
        if len(seats) != case.pods * case.fits:
            raise BerthError(f"{case.name}: {len(seats)} pods were placed: {refusals}")
    for site, uid in sent:
        site.forget(uid)
    return times


def _job(case: Case, number: int) -> Json:
    name = f"job-{number}"
    template = pod("", {"app": name}, case.millicores + number, restartPolicy="Never")
    template["metadata"] = {"labels": template["metadata"]["labels"]}
    del template["spec"]["schedulerName"]
    if case.is_repelling:
        terms = [{"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": HOST}]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        template["spec"]["affinity"] = {"podAntiAffinity": required}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": "default", "uid": name},
        "spec": {"parallelism": case.pods, "template": template},
    }


def _site(number: int, node_count: int) -> Site:
    """Its nodes are from a quarter to three quarters full."""
    dice, made = random.Random(number), nodes(node_count)
    residents = [
        pod(f"pod-{n}-{slot}", {"app": f"app-{slot}"}, _RESIDENT_MILLICORES, nodeName=f"node-{n}")
        for n in range(node_count)
        for slot in range(dice.randint(4, 12))
    ]
    objects = {
        "Node": {each["metadata"]["name"]: json.dumps(each).encode() for each in made},
        "Pod": {f"default/{p['metadata']['name']}": json.dumps(p).encode() for p in residents},
    }
    snapshot = Snapshot(time.time())
    for kind, stored in objects.items():
        snapshot.of(kind).update(stored)
    return Site(Member(f"member-{number}"), World(snapshot))
