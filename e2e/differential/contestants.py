"""The ways to ask Berth: its engine in this process, `berth run` and `berth extender`."""

import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from e2e.differential.oracle import run_oracle
from e2e.support.api import wait_until
from e2e.support.berth import run_berth
from e2e.support.extender import run_extender
from scheduler.engine.actions import Bind, Evict, Fence, Report
from scheduler.engine.engine import Engine
from scheduler.engine.events import Gone, Seen
from tests.properties.answers import as_answer, preview_of
from tests.reference.cluster import condition, is_terminating, key, nominated_node
from tests.reference.decision import Answer, first_sentence
from tests.support.rig import settings_of
from tests.support.watches import KINDS, parse


class Mirror:
    """An engine that is told of every change to a store, and is only ever asked for previews."""

    def __init__(self, store, config):
        self._settings = settings_of(config)
        self._cluster = store.cluster
        self._engine = Engine(self._settings)
        for obj in store.cluster.objects():
            self._tell(obj, exists=True)
        store.listeners.append(self._tell)

    def preview(self, pod):
        self._tell(pod, exists=True)  # the engine takes a nomination from the pod that it has seen
        found = preview_of(self._engine, pod, time.time())
        self._tell(pod, exists=False)
        return found

    def answer(self, pod):
        return as_answer(self.preview(pod), self._cluster)

    def writes(self, pod):
        """What a new engine would first write for this pod."""
        engine = Engine(self._settings)
        for obj in [*self._cluster.objects(), pod]:
            _tell(engine, obj, exists=True, now=0)
        while engine.step(0):
            pass
        actions = engine.take_actions()
        on_pods = [each for each in actions if isinstance(each, Bind | Evict | Fence | Report)]
        return [each for each in on_pods if each.pod.key == key(pod)]

    def _tell(self, obj, exists):
        _tell(self._engine, obj, exists=exists, now=time.time())


def _tell(engine, obj, *, exists, now):
    if (kind := KINDS.get(obj["kind"])) in engine.kinds:
        engine.handle((Seen if exists else Gone)(kind, parse(obj)), now)


@contextmanager
def as_scheduler(api, config):
    with run_berth(
        api, config | {"leaderElection": {"leaderElect": False}}, values={"replicas": 1}
    ):
        yield partial(_scheduler_answer, api)


@contextmanager
def as_extender(api, config):
    """Behind a second kube-scheduler, which has no filter, score or preemption of its own."""
    off = {point: {"disabled": [{"name": "*"}]} for point in ("filter", "score", "postFilter")}
    profiles = [{"schedulerName": p["schedulerName"], "plugins": off} for p in config["profiles"]]
    with run_extender(api, config) as extender:
        verbs = {"filterVerb": "filter", "prioritizeVerb": "prioritize", "weight": 1}
        called = {**extender.connection, "nodeCacheCapable": True, **verbs}
        with run_oracle(
            api.plane, config | {"profiles": profiles, "extenders": [called]}
        ) as caller:
            yield partial(_extender_answer, caller)


RUNNING = {"run": as_scheduler, "extender": as_extender}


def _extender_answer(caller, cluster, pod, mirror):
    """The extender is asked for the nodes only, not for a refusal's words or for victims."""
    answer = caller.verdict(pod, cluster).answer
    if answer.node:
        return Answer(answer.node, answer.feasible)
    return replace(mirror.answer(pod), node=None, feasible=None, scores=None)


def _scheduler_answer(api, cluster, pod, mirror):
    """What a running Berth does with a pod that was just created. `cluster` is the state before."""
    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]

    def decided():
        now = api.get("Pod", name, namespace)
        return condition(now, "PodScheduled") and now

    outcome = wait_until(decided, f"Berth's decision on {key(pod)}")
    if node := outcome["spec"].get("nodeName"):
        return Answer(node)
    if condition(outcome, "PodScheduled")["reason"] == "SchedulerError":
        return Answer(failed=True)
    refusal = first_sentence(condition(outcome, "PodScheduled")["message"])
    if not (node := nominated_node(outcome)):
        return Answer(refusal=refusal)

    # Nothing shows when the last eviction is done, nor that a terminating pod was a victim.
    planned = mirror.answer(pod).victims
    before = {key(each) for each in cluster.all("Pod") if is_terminating(each)}

    def evicted():
        staying = {key(each) for each in api.list("Pod") if not is_terminating(each)}
        leaving = {key(each) for each in cluster.all("Pod")} - staying
        return planned <= leaving and leaving - (before - planned)

    victims = wait_until(evicted, f"the eviction of {sorted(planned)} for {key(pod)}")
    return Answer(refusal=refusal, evict_on=node, victims=frozenset(victims))
