"""Random clusters, as the property tests of the engine draw them."""

import json

from scheduler.analysis.world import World
from scheduler.config.load import load_config
from scheduler.model.snapshot import KINDS
from tests.analysis.workloads.manifests import snapshot_of
from tests.generate import configs
from tests.generate.history import History
from tests.support.store import Store


class Drawn:
    def __init__(self, dice):
        store = Store()
        self.history = History(dice, store)
        self.history.begin()
        for _ in range(40):
            self.history.change()
        self.config = load_config(json.dumps(configs.config(dice)))
        self._documents = [each for kind in KINDS for each in store.cluster.all(kind)]

    def world(self):
        return World(snapshot_of(*self._documents), self.config)
