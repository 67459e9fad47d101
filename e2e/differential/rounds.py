"""One round: a random cluster and configuration, and pods put to both sides as it changes."""

import time
from contextlib import ExitStack

from e2e.differential.contestants import RUNNING
from e2e.differential.coverage import GATES
from e2e.differential.judge import Ruling, judge, oracle_flaws
from e2e.differential.panel import convene
from e2e.differential.store import ApiStore
from tests.generate import configs
from tests.generate.dice import Dice
from tests.generate.history import Claims, History
from tests.reference.cluster import key
from tests.reference.profile import Profile

# kube-scheduler watches each kind apart, so it can see a pod before an earlier change to a node.
PAUSES_BEFORE_ASKING_AGAIN = (0.05, 0.5, 3)
# No controller runs beside `berth run`, and the extender leaves claims to kube-scheduler.
CLAIMS = {None: Claims.ALL, "run": Claims.SETTLED, "extender": Claims.NONE}


class PodHistory(History):
    """Once begun, only placed pods change. One watch carries those changes and the pod to
    schedule, so a running Berth cannot be behind, and its first answer counts.
    """

    def add_nominee(self):
        """A running Berth would clear a nomination that can never come true."""

    def change(self):
        changes = [self.delete_pod, self.relabel_pod, self.resize_pod, self.terminate_pod]
        self.dice.choice([*changes, self.finish_pod, self.add_pod, self.add_pod])()


def play_round(api, seed, decisions, coverage, *, live=None, tamper=None):
    """Adds to `coverage`. `tamper` turns kube-scheduler's configuration into Berth's.

    `live` names the command to ask, in place of the engine.
    """
    dice, store = Dice(seed), ApiStore(api)
    store.install_admission_objects()
    config = configs.config(dice)
    history = (PodHistory if live else History)(dice, store, for_upstream=True, claims=CLAIMS[live])
    history.begin()
    berth_config = tamper(config) if tamper else config
    with ExitStack() as stack:
        panel = stack.enter_context(convene(store, config, berth_config))
        ask_live = live and stack.enter_context(RUNNING[live](api, berth_config))
        referee = _Referee(panel, config, coverage, seed, ask_live)
        for _ in range(decisions):
            for _ in range(dice.randint(0, 2)):
                history.change()
            pod = without_unchecked_ports(history.next_pod(), config)
            if dice.chance(0.03):
                referee.compare_gated(pod)
            nominated = not live and dice.chance(0.08)
            node = referee.compare(pod, history.any_node_name() if nominated else None)
            if node and dice.chance(0.3):
                history.place(pod, node)
    store.clear()


def without_unchecked_ports(pod, config):
    """When one of two pods with the same host port leaves, kube-scheduler forgets both."""
    if "NodePorts" not in Profile(config, pod["spec"]["schedulerName"]).filters:
        for container in pod["spec"]["containers"] + pod["spec"].get("initContainers", []):
            container.pop("ports", None)
    return pod


class _Referee:
    def __init__(self, panel, config, coverage, seed, ask_live):
        self._panel, self._config, self._coverage = panel, config, coverage
        self._store, self._seed, self._ask_live = panel.store, seed, ask_live

    def compare(self, pod, nominated_to):
        """Returns one of kube-scheduler's best nodes: the same in every run, unlike its choice."""
        verdict, stored, flaws = self._settled_verdict(pod, nominated_to)
        self._coverage.count(verdict)
        if flaws:
            self._record(pod, Ruling(flaws))
        elif self._ask_live:
            self._compare_live(pod, verdict)
        else:
            self._judge(stored, verdict, self._panel.mirror.answer(stored))
        return min(verdict.decision.best_nodes(), default=None)

    def compare_gated(self, pod):
        theirs, ours = self._panel.attempts_when_gated(pod)
        self._coverage.rejections[GATES] += not theirs
        if theirs != ours:
            self._record(pod, Ruling([f"attempted while gated: {ours}, not {theirs}"]))

    def _settled_verdict(self, pod, nominated_to):
        """Berth's answer has no part in whether kube-scheduler is asked again."""
        self._store.refresh_image_counts()
        pauses = iter(PAUSES_BEFORE_ASKING_AGAIN)
        while True:
            verdict, stored = self._panel.ask(pod, nominated_to)
            flaws = oracle_flaws(self._store.cluster, self._config, stored, verdict)
            if not flaws or (pause := next(pauses, None)) is None:
                return verdict, stored, flaws
            self._coverage.asked_again += 1
            time.sleep(pause)

    def _compare_live(self, pod, verdict):
        store = self._store
        created = store.api.create(pod)
        answer = self._ask_live(store.cluster, created, self._panel.mirror)
        self._judge(created, verdict, answer)
        store.api.delete("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"])
        if answer.victims:
            store.reread("Pod")
        if pod["spec"].get("resourceClaims"):
            store.reread("ResourceClaim")

    def _judge(self, pod, verdict, answer):
        self._record(pod, judge(self._store.cluster, self._config, pod, verdict, answer))

    def _record(self, pod, ruling):
        where = f"round {self._seed}, {key(pod)}"
        self._coverage.disagreements += [f"{where}: {each}" for each in ruling.objections]
        if ruling.excuse:
            self._coverage.excuses[ruling.excuse] += 1
