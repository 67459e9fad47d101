"""The real kube-scheduler, and what it decides for a pod."""

import json
import re
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass

from e2e.differential.relay import Relay
from e2e.support.api import wait_until
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.processes import ProcessGroup
from tests.reference import grants
from tests.reference.cluster import key
from tests.reference.decision import Answer, Decision, first_sentence
from tests.reference.preemption import Eviction

SCORE_LINE = re.compile(
    r'"Plugin scored node for pod".* pod="(\S+)" plugin="(\w+)" node="(\S+)" score=(-?\d+)'
)
TOTAL_LINE = re.compile(r'"Calculated node.s final score for pod".* pod="(\S+)" node="(\S+)"')
PRE_BIND_LINE = re.compile(r'"Plugin failed".* plugin="VolumeBinding" pod="(\S+)" node="(\S+)"')


@dataclass(frozen=True)
class Verdict:
    answer: Answer  # what it did
    decision: Decision  # all that it would have done as readily
    message: str
    clears_nomination: bool = False


class Oracle:
    def __init__(self, relay, processes, log):
        self._relay, self._processes, self._log = relay, processes, log

    def has_attempted(self, pod):
        return self._relay.writes(key(pod)).done.is_set()

    def has_tried_to_bind(self, pod):
        return key(pod) in self._relay.ever_bound

    def forget_claim_writes(self):
        self._relay.stored.clear()

    def verdict(self, pod, cluster):
        """Waits for its first attempt on a pod that exists and names one of its profiles."""
        writes = self._relay.writes(key(pod))
        wait_until(
            lambda: writes.done.wait(1) or self._processes.check(), f"a verdict on {key(pod)}"
        )
        (condition,) = (c for c in writes.status["conditions"] if c["type"] == "PodScheduled")
        message = condition["message"]
        log, granted = self._log.read(), grants.written(cluster, writes.stored)
        # No volume is ever bound, so a pod that waits for one does not get as far as its own bind.
        if node := writes.node or dict(PRE_BIND_LINE.findall(log)[::-1]).get(key(pod)):
            scored, scores = _scores(log, pod)
            feasible = scored or frozenset([node])  # a lone node is taken unscored
            answer = Answer(node, feasible, scores, grants=granted)
            return Verdict(answer, Decision(feasible, scores), message)
        if condition["reason"] == "SchedulerError":
            return Verdict(Answer(failed=True, grants=granted), Decision(failed=True), message)
        refusal = first_sentence(message)
        evictions = _evictions(writes.candidates, cluster)
        node = writes.status.get("nominatedNodeName") or _sole_host(writes.deleted, cluster)
        answer = Answer(
            None, frozenset(), None, refusal, node, frozenset(writes.deleted), grants=granted
        )
        clears = not writes.status.get("nominatedNodeName", "left as it is")
        return Verdict(answer, Decision(refusal=refusal, evictions=evictions), message, clears)


@contextmanager
def run_oracle(plane, config):
    with Relay(plane) as relay, ProcessGroup() as processes:
        directory = processes.scratch_directory()
        kubeconfig, config_file = directory / "kubeconfig", directory / "config.json"
        kubeconfig.write_text(json.dumps(_kubeconfig(relay.url)))
        config = config | {"profiles": list(map(_impatient, config["profiles"]))}
        config_file.write_text(json.dumps(_fixed_settings(relay.url, kubeconfig) | config))
        command = [
            find_binary("kube-scheduler", pinned=True),
            f"--config={config_file}",
            "--secure-port=0",
            "--vmodule=schedule_one=10",
            # The same victims, but all deleted before the status patch that ends the attempt.
            "--feature-gates=SchedulerAsyncPreemption=false",
        ]
        child = processes.start("kube-scheduler", command, log=directory / "kube-scheduler.log")
        with child.log.open() as log:
            yield Oracle(relay, processes, log)


def _scores(log, pod):
    scores = defaultdict(dict)
    for pod_key, plugin, node, score in SCORE_LINE.findall(log):
        if pod_key == key(pod):
            scores[plugin][node] = int(score)
    totalled = (node for pod_key, node in TOTAL_LINE.findall(log) if pod_key == key(pod))
    return frozenset(totalled), dict(scores)


def _impatient(profile):
    """It writes to device claims first, then to volumes, and does not wait for those."""
    order = {"preBind": {"enabled": [{"name": "DynamicResources"}]}}
    args = {"name": "VolumeBinding", "args": {"bindTimeoutSeconds": 0}}
    return profile | {
        "plugins": profile.get("plugins", {}) | order,
        "pluginConfig": [*profile.get("pluginConfig", []), args],
    }


def _fixed_settings(url, kubeconfig):
    return {
        "parallelism": 1,
        "percentageOfNodesToScore": 100,
        "leaderElection": {"leaderElect": False},
        "clientConnection": {
            "kubeconfig": str(kubeconfig),
            "contentType": "application/json",
            "qps": -1,
        },
        "extenders": [{"urlPrefix": url, "preemptVerb": "preempt", "nodeCacheCapable": True}],
    }


def _kubeconfig(url):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "relay",
        "clusters": [{"name": "relay", "cluster": {"server": url}}],
        "contexts": [{"name": "relay", "context": {"cluster": "relay"}}],
    }


def _evictions(candidates, cluster):
    pods = {pod["metadata"]["uid"]: pod for pod in cluster.all("Pod")}
    # A victim is unknown if its deletion has not reached kube-scheduler yet.
    return {
        node: {Eviction.of([pods[v["UID"]] for v in found["Pods"]], found["NumPDBViolations"])}
        for node, found in candidates.items()
        if all(victim["UID"] in pods for victim in found["Pods"])
    }


def _sole_host(victims, cluster):
    """A nomination that stays the same is left out of the patch."""
    hosts = (node["metadata"]["name"] for pod, node in cluster.placed() if key(pod) in victims)
    return next(hosts, None)
