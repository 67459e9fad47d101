import pytest

from scheduler.engine.actions import Evict
from tests.builders import configuration, node, pod
from tests.support.objects import running
from tests.support.rig import Rig


def having(*names):
    plugins = {"multiPoint": {"enabled": [{"name": each} for each in names]}}
    return configuration(profiles=[{"schedulerName": "berth", "plugins": plugins}])


@pytest.mark.parametrize("plugins", [(), ("FewestVictims",)])
def test_priority_bands_spare_the_pods_of_the_preemptors_band(plugins):
    def evicted(cpu, *more):
        rig = Rig(
            node("n"),
            running("peer", "n", "3", priority=1_000_000),
            running("batch", "n", "1", priority=999_999),
            config=having(*plugins, *more),
        )
        rig.add(pod("urgent", cpu, priority=2_000_000))
        return rig.names(Evict)

    assert evicted("3") == ["peer"]
    assert evicted("3", "PriorityBands") == []
    assert evicted("1", "PriorityBands") == ["batch"]
