"""A policy's pods together, and the learner's pace, on a clock that the test sets."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from scheduler.adapters.usage.health import UsageHealth
from scheduler.adapters.usage.source import UsageError
from scheduler.analysis.rightsizing.autoscalers import Autoscalers
from scheduler.model.autoscaler import parse_autoscaler
from scheduler.model.resize_policy import Mode, parse_resize_policy
from scheduler.model.usage import Reading, Series
from scheduler.model.workload import WorkloadKey
from scheduler.operators.resizing import writing
from scheduler.operators.resizing.learning import Learner, SharedSource
from scheduler.operators.resizing.pacing import Pace
from scheduler.operators.resizing.reviewing import Reviewer, Surroundings
from scheduler.state.usage.estimator import Estimator
from tests.support.pods_to_resize import (
    APPLY,
    DAY,
    FAILED,
    MEMORY,
    MI,
    NOW,
    RESTORE,
    limit_range,
    mebi,
    recorded,
    subject,
)

WEB = WorkloadKey("a", "StatefulSet", "web")
RULE = {"percentile": 90, "headroom_percent": 20}
TIMES = np.arange(NOW - 7 * DAY, NOW + 1.0, 300)


def series(pod, resource, amount):
    return Series("a", pod, "main", resource, 300, TIMES, np.full(len(TIMES), float(amount)))


@pytest.fixture
def review(monkeypatch):
    def run(policy, *pods, scalers=(), ranges=()):
        """Returns the status, and the changes by pod."""
        changes, estimator = {}, Estimator()

        async def carry_out(client, pod, resize, name):
            changes[pod.pod.name] = resize.changes

        monkeypatch.setattr(writing, "carry_out", carry_out)
        estimator.learn(WEB, series("web-0", "cpu", 1100))
        estimator.learn(WEB, series("web-0", "memory", 100 * MI))
        readings = {each.pod.key: {"main": Reading(NOW, 15, 1100, 100 * MI)} for each in pods}
        learner = SimpleNamespace(estimator=estimator, readings=readings)
        policy = replace(policy, **RULE)
        around = Surroundings([policy], Autoscalers(scalers), ranges, None, True)
        reviewer = Reviewer(SimpleNamespace(now=lambda: NOW), learner)
        report = asyncio.run(reviewer.review(policy, pods, around))
        return report.status(policy, ("True", "Fresh", ""), NOW), changes

    return run


@pytest.mark.parametrize("phase", ["Running", "Failed"])
def test_a_kill_raises_the_other_replicas_too(review, phase):
    old = mebi(400, 800)
    _, changes = review(
        APPLY, subject(old, killed=NOW - 5, phase=phase), subject(old, name="web-1")
    )
    assert changes["web-1"] == {MEMORY: mebi(400, 1200)}
    assert ("web-0" in changes) == (phase == "Running")


def test_an_older_kill_keeps_the_other_replicas_from_shrinking(review):
    victim = subject(mebi(400, 800), killed=NOW - 3 * DAY)
    assert review(APPLY, victim, subject(mebi(400, 1200), name="web-1"))[1].keys() == {"web-0"}


def test_failed_resizes_hold_up_no_other_pod(review):
    old = mebi(400, 800)
    stuck = [subject(old, name=f"web-{n}", record=recorded(old), conditions=FAILED) for n in "123"]
    assert review(APPLY, *stuck, subject(old))[1].keys() == {"web-0"}


def test_an_autoscaler_holds_off_apply_but_not_restore(review):
    spec = {"scaleTargetRef": {"kind": "StatefulSet", "name": "web"}}
    body = {"metadata": {"name": "by-cpu", "namespace": "a"}, "spec": spec}
    scalers = [parse_autoscaler(json.dumps(body).encode())]
    pod = subject(mebi(300, 600), record=recorded(mebi(400, 800)))
    assert review(APPLY, pod, scalers=scalers)[1] == {}
    assert review(RESTORE, pod, scalers=scalers)[1] == {"web-0": {MEMORY: mebi(400, 800)}}


def test_the_status_has_the_adjusted_sizes(review):
    policy, pod = replace(APPLY, mode=Mode.RECOMMEND), subject(mebi(500, 500), (2000, 2000))
    (advice,) = review(policy, pod, ranges=limit_range(min={"memory": "200Mi"}))[0][
        "recommendations"
    ]
    assert advice["requests"] == advice["limits"] == {"cpu": "2", "memory": "200Mi"}
    assert review(APPLY, pod)[1] == {"web-0": {MEMORY: mebi(375, 375)}}


def test_durations_take_days():
    spec = {"selector": {}, "mode": "Recommend", "maxStepPercent": 25, "percentile": 90}
    spec |= {"headroomPercent": 20, "stepInterval": "1d12h", "minHistory": "7d"}
    policy = parse_resize_policy(json.dumps({"metadata": {"name": "p"}, "spec": spec}).encode())
    assert (policy.step_seconds, policy.history_seconds) == (1.5 * DAY, 7 * DAY)


class Past:
    name, has_history = "the past", True

    def __init__(self, *pods, fails=False):
        self._pods, self._fails, self.loads, self.samples = pods, fails, 0, 0

    async def pods(self, namespace):
        self.samples += 1
        return {"a/p": {"main": Reading(NOW, 15, 1, 1)}}

    async def history(self, namespace, start, end):
        self.loads += 1
        if self._fails:
            raise UsageError("slow", "it takes too long")
        for each in self._pods:
            yield series(each, "memory", MI)


def learn(source, *workloads, others=None):
    """Each workload is selected in turn, by a policy that is created anew."""

    async def all_pods():
        return others or {}

    async def run():
        shared = SharedSource(source, UsageHealth(), lambda: NOW)
        for workload in workloads:
            learner = Learner("a", shared, all_pods, lambda: None)
            learner.follow({"a/p": workload}, workload, 30)
            task = asyncio.create_task(learner.run())
            for _ in range(20):
                await asyncio.sleep(0)
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
        return learner

    return asyncio.run(run())


def test_a_pod_that_is_not_selected_keeps_its_history():
    others = {"a/web-1": WorkloadKey("a", "Pod", "web-1")}
    learner = learn(Past("web-0", "web-1"), WEB, others=others)
    assert learner.estimator.containers(WEB)["main"].memory.samples == len(TIMES) + 1


@pytest.mark.parametrize(("fails", "edits", "samples"), [(False, 6, 6), (True, 60, 40)])
def test_new_selections_do_not_load_the_source(fails, edits, samples):
    source = Past(fails=fails)
    learner = learn(source, *(WEB._replace(name=f"w{n}") for n in range(edits)))
    assert (source.loads, source.samples) == (3, samples)
    assert learner.readings == {}  # so nothing is shrunk


def test_turns_come_back_and_are_each_namespaces_own():
    clock = [NOW]
    pace = Pace(15, 2, lambda: clock[0])
    pace.take("a")
    pace.take("a")
    assert (pace.wait("a"), pace.wait("b")) == (15, 0)
    clock[0] += 15
    assert pace.wait("a") == 0
