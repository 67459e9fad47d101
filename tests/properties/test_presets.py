"""The storm under each preset, with the plugins that evict by choice, retry and set the pace."""

import json
import math
from copy import deepcopy

import pytest

from scheduler.config.load import load_config
from scheduler.engine.witness import LONGEST_START
from scheduler.framework.decider import Fits
from scheduler.framework.plugin import PodError
from tests.properties import promises
from tests.properties.seeds import seeds
from tests.properties.storm import Storm
from tests.reference.cluster import key

PRESETS = ("borg", "nova", "pack", "spread", "binpack", "random")
ADDED = {
    "EvictionCost": {"pointsPerVictim": 1},
    "PriorityBands": {},
    "Alternates": {},
    "PodCaps": {"maxStarting": 2, "maxPods": 6},
}


class PresetStorm(Storm):
    def __init__(self, seed, preset):
        self._preset = preset
        super().__init__(seed)

    def record(self, action):
        promises.check_nothing_crashed(action)
        super().record(action)

    def _load_settings(self):
        config = deepcopy(self.config)
        for profile in config["profiles"]:
            everywhere = profile.setdefault("plugins", {}).setdefault("multiPoint", {})
            everywhere.setdefault("enabled", []).extend({"name": name} for name in ADDED)
            profile["pluginConfig"] += [{"name": name, "args": ADDED[name]} for name in ADDED]
        return load_config(json.dumps(config), preset=self._preset).settings

    def _calm(self):
        """No pod starts here, so each start has to run out."""
        super()._calm()
        for _ in range(4):
            self.wait(LONGEST_START)
            super()._calm()
            if not self.engine.cluster.starting:
                break

    def _check_at_rest(self):
        """The reference knows none of these plugins, so a fresh decision stands in for it."""
        if self.engine.cluster.starting:
            return
        for pod in promises.waiting_pods(self.server.cluster, self.config):
            pending = self.engine._desk.pending[key(pod)]
            if self.now < pending.patient_until < math.inf:  # for its victims
                continue
            try:
                decision = pending.decider.decide(pending.pod, self.now, is_hurried=True)
            except PodError:
                continue
            assert not isinstance(decision, Fits), f"{key(pod)} was left waiting, but fits"
            assert not getattr(decision, "plan", None), f"{key(pod)} could preempt"


@pytest.mark.parametrize("seed", seeds(4))
def test_no_plugin_crashes_and_no_pod_is_left_waiting(seed):
    # Even seeds are storms of another kind than odd ones, so the presets shift each round.
    PresetStorm(seed, PRESETS[(seed + seed // len(PRESETS)) % len(PRESETS)]).run()
