"""One run, on a control plane of its own."""

import json
import random
import time
from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple

from e2e.chaos import checker, faults, gangs, load
from e2e.chaos.grants import Grants
from e2e.chaos.history import API_SERVER_FLAGS, History
from e2e.chaos.replicas import BERTH, Replicas
from e2e.support.api import Api, RequestError, wait_until
from scheduler.sandbox.control_plane import ControlPlane

FAULTS_PER_RUN = 8
# Longer than a Lease, a backoff and a reconnection together, and well short of the 5-minute sweep.
SETTLE_SECONDS = 45
_KEPT_OUT = "kept their room"


class Outcome(NamedTuple):
    violations: list
    counts: Counter
    faults: list


def play(scheduler, seed, plan=None, directory=None, *, with_claims=True):
    """`plan` lists the faults; by default the seed draws them. `directory` keeps the logs."""
    dice = random.Random(seed)
    plan = plan or dice.sample(faults.FAULTS, FAULTS_PER_RUN)
    is_mixed = scheduler == BERTH
    preset = "pack" if is_mixed and seed % 2 else "default"
    with (
        ControlPlane(
            directory, controllers=False, api_server_flags=API_SERVER_FLAGS, pinned=True
        ) as plane,
        closing(Api(plane)) as api,
    ):
        load.prepare(api, is_mixed=is_mixed)
        history = History(plane)
        with (
            Replicas(scheduler, preset, plane) as replicas,
            load.Load(plane, seed, with_claims=with_claims, is_mixed=is_mixed) as churn,
        ):
            stage = faults.Stage(plane, replicas, history, dice)
            for fault in plan:
                _await_a_bind(api, seconds=10)
                faults.add_noise(stage)
                stage.wait(0.3, 1)
                fault(stage)
            _await_a_bind(api, seconds=10)
            churn.is_churning = False
            _await_rest(history)
        (plane.directory / "history.json").write_text(json.dumps(history.changes))
        grants = Grants(history.changes)
        violations, counts = checker.check(load.NODES, history.of_pods(), grants.allows)
        violations += map(checker.Violation._make, dict.fromkeys(grants.faults + grants.hoarded()))
        of_gangs, counts["releases"] = gangs.check(load.NODES, history.changes, grants.allows)
        violations += of_gangs
        counts.update(grants.served())
        counts["kept out"] = len({n for n, pod in history.of_pods() if _KEPT_OUT in str(pod)})
        logs = "".join(replica.log.read_text() for replica in replicas.all)
    counts["crashes"] = logs.count("Traceback (most recent call last)") + logs.count("\npanic: ")
    return Outcome(violations, counts, [fault.__name__ for fault in plan])


def _await_a_bind(api, seconds):
    """A fault proves little while the last one still keeps the scheduler from working."""

    def placed():
        with suppress(RequestError):
            return {
                each["metadata"]["name"]
                for each in api.list("pods", fieldSelector="spec.nodeName!=")
            }

    before = wait_until(lambda: [found] if (found := placed()) is not None else None)[0]
    give_up = time.monotonic() + seconds
    while not (placed() or set()) - before and time.monotonic() < give_up:
        time.sleep(0.1)


def _count(history):
    return sum(resource != "leases" for resource, _, _ in history.changes)


def _await_rest(history):
    """Ends with the history read up to a state that has lasted a second, or when time is up."""
    give_up = time.monotonic() + SETTLE_SECONDS
    while True:
        known = _count(history)
        time.sleep(1)
        history.read()
        pods = {name: checker.Pod.of(pod) for name, pod in dict(history.of_pods()).items() if pod}
        grants = Grants(history.changes)
        is_at_rest = _count(history) == known and not (
            checker.stranded(load.NODES, pods, grants.allows)
            or gangs.unsettled(load.NODES, pods, grants.allows)
            or grants.hoarded()
        )
        if is_at_rest or time.monotonic() > give_up:
            return
