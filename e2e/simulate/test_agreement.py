"""With pods submitted one at a time, a simulation and a live Berth do the same."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest

from e2e.differential.store import ApiStore
from e2e.support.api import wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from e2e.support.pods import condition
from tests import builders
from tests.generate import configs
from tests.generate import vocabulary as words
from tests.generate.dice import Dice
from tests.generate.history import Claims, History
from tests.properties.seeds import seeds
from tests.reference.cluster import is_terminating, key, name, namespace

PODS = 40
GRACE = 30
# Woken pods keep one order while they all back off, whichever clock runs.
PATIENT = {"podInitialBackoffSeconds": 3600, "podMaxBackoffSeconds": 3600}


def generated(api, seed):
    """Fills the cluster, and gives a configuration and the pods to submit."""
    dice, store = Dice(seed), ApiStore(api)
    store.install_admission_objects()
    api.create(builders.priority_class("lowest", -1000, preemptionPolicy="Never"))
    history = History(dice, store, claims=Claims.NONE)
    history.begin()
    # No controller runs here, so the simulation must have nothing to replace or count either.
    for each in store.cluster.all("PodDisruptionBudget"):
        store.delete(each)
    for each in store.cluster.all("Pod"):
        if each["spec"].get("nodeName"):
            store.patch(each, {"metadata": {"ownerReferences": None}})
        else:
            store.delete(each)
    pods = [history.next_pod() for _ in range(PODS)]
    for each in pods:
        each["metadata"].pop("ownerReferences", None)
    return configs.config(dice) | PATIENT, pods


def simulated(api, directory, seed):
    """The node of each pod, or None, and the victims."""
    flags = [f"--kubeconfig={api.kubeconfig}", f"--config={directory}/config.json"]
    command = [
        *BERTH,
        "simulate",
        *flags,
        f"--seed={seed}",
        "-ojson",
        "-f",
        f"{directory}/pods.json",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3), done.stderr
    [result] = json.loads(done.stdout)["variants"]
    nodes = {each["pod"]: each["node"] for each in result["placements"]}
    return nodes, sorted(each["pod"] for each in result["evictions"])


class Kubelets:
    """Start and end pods on the simulation's clock, and know when Berth has come to rest."""

    def __init__(self, api):
        self._api, self._probes, self._seconds = api, count(), 0
        self._known = {key(each) for each in api.list("pods")}
        self._ending = {}  # by key, with when each ends
        self.nodes, self.victims = {}, []

    def submit(self, pod):
        self._api.create(pod)
        self._rest()
        while self._ending:
            self._seconds, *_, victim = self._ending.pop(min(self._ending, key=self._ending.get))
            self._api.delete("pods", name(victim), namespace(victim))
            self._rest()

    def _rest(self):
        before = None
        while (pods := self._after_a_probe()) != before:
            before = pods
            for pod in pods:
                self._look_at(pod)

    def _look_at(self, pod):
        node, started = pod["spec"].get("nodeName"), pod["status"].get("startTime")
        if is_terminating(pod) and key(pod) not in self.victims:
            self.victims.append(key(pod))
            importance = -pod["spec"]["priority"], started or "never", key(pod)
            self._ending[key(pod)] = self._seconds + GRACE, *importance, pod
        if key(pod) not in self._known:
            self.nodes[key(pod)] = node
            if node and not started:
                minutes, seconds = divmod(self._seconds, 60)
                status = {
                    "startTime": f"2026-01-01T{minutes // 60:02}:{minutes % 60:02}:{seconds:02}Z"
                }
                where = "pods", name(pod), {"status": status}, namespace(pod)
                self._api.patch(*where, subresource="status")

    def _after_a_probe(self):
        """It comes last in the queue and fits nowhere."""
        probe = f"probe-{next(self._probes)}"
        spec = {"schedulerName": words.PROFILES[0], "priorityClassName": "lowest"}
        self._api.create(builders.pod(probe, nodeSelector={"disk": "tape"}, **spec))
        wait_until(lambda: condition(self._api.get("pods", probe), "PodScheduled"))
        self._api.delete("pods", probe)
        return self._api.list("pods")


@contextmanager
def live_berth(api, directory, seed):
    flags = [f"--kubeconfig={api.kubeconfig}", f"--config={directory}/config.json"]
    with running([*BERTH, "run", *flags, f"--seed={seed}"], "Scheduling for"):
        yield Kubelets(api)


def save(directory, config, pods):
    (directory / "config.json").write_text(json.dumps(config))
    listed = {"apiVersion": "v1", "kind": "List", "items": pods}
    (directory / "pods.json").write_text(json.dumps(listed))


@pytest.mark.newest
@pytest.mark.parametrize("seed", seeds(2))
def test_the_same_nodes_the_same_pending_pods_and_the_same_victims(cluster, tmp_path, seed):
    config, pods = generated(cluster, seed)
    save(tmp_path, config, pods)
    nodes, victims = simulated(cluster, tmp_path, seed)
    with live_berth(cluster, tmp_path, seed) as live:
        for pod in pods:
            live.submit(pod)
    assert (live.nodes, sorted(live.victims)) == (nodes, victims)
    placed = sum(node is not None for node in nodes.values())
    print(f"{placed} placed, {PODS - placed} pending, {len(victims)} victims")
    assert victims
    assert 0 < placed < PODS


def test_ties_agree_for_the_same_seed_and_for_no_other(cluster, tmp_path):
    cluster.create(builders.priority_class("lowest", -1000))
    for number in range(12):
        cluster.create(builders.node(f"node-{number}"))
    pods = [builders.pod(f"pod-{number}", schedulerName=words.PROFILES[0]) for number in range(8)]
    save(tmp_path, builders.configuration(profiles=[{"schedulerName": words.PROFILES[0]}]), pods)
    same, other = (simulated(cluster, tmp_path, seed)[0] for seed in (7, 8))
    with live_berth(cluster, tmp_path, 7) as live:
        for pod in pods:
            live.submit(pod)
    assert other != live.nodes == same
