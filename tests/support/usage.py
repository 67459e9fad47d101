"""Measured use, for an engine in memory."""

from scheduler.config.load import load_config
from scheduler.engine.events import NodesMeasured, PodsMeasured
from scheduler.model.usage import Reading
from tests.support.rig import Rig

GI = 2**30
WINDOW = 15.0
NOW = 1_800_000_000.0


def reading(cores, gibibytes=1, at=NOW):
    return Reading(at, WINDOW, cores * 1000, gibibytes * GI)


class LoadRig(Rig):
    """It has the preset `load`, unless it is given a configuration."""

    def __init__(self, *objects, config=None):
        settings = None if config else load_config(None, preset="load").settings
        super().__init__(config=config, settings=settings)
        self.now = NOW
        self.add(*objects)

    def measure(self, **uses):
        """By node: cores, or cores and gibibytes."""
        pairs = {name: use if isinstance(use, tuple) else (use,) for name, use in uses.items()}
        self.handle(NodesMeasured({n: reading(*use, at=self.now) for n, use in pairs.items()}))
        self.settle()

    def measure_pod(self, name, cores, gibibytes=1):
        readings = {f"default/{name}": {"main": reading(cores, gibibytes, self.now)}}
        self.handle(PodsMeasured(readings, 60.0))

    def cores_on(self, node_name):
        cluster = self.engine.cluster
        return cluster.loads.columns[0][cluster.nodes.row_of[node_name]] / 1000
