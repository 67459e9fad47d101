"""The preset `spark` deals a job's pods round the nodes."""

from collections import Counter

import pytest

from scheduler.config.load import load_config
from tests.builders import node, pod
from tests.gang_builders import gang
from tests.support.gangs import bound
from tests.support.objects import running
from tests.support.rig import Rig
from tests.support.simulation import of

SPARK = {"spark-app-selector": "spark-1"}
JOBS = {
    "a Job": [of("Job", "train", pod(f"j-{n}")) for n in range(9)],
    "a gang": gang("j", 9),
    "a driver and its executors": [
        of("SparkApplication", "app", pod("j-driver", labels=SPARK)),
        *(of("Pod", "j-driver", pod(f"j-{n}", labels=SPARK)) for n in range(8)),
    ],
}


def uneven(preset="spark"):
    busy = [node("busy", "16"), running("load", "busy", "12")]
    settings = load_config(None, preset=preset).settings
    return Rig(node("huge", "256"), node("small", "4"), *busy, settings=settings)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("preset", ["spark", "default"])
def test_each_node_gets_as_many_whatever_its_size(job, preset):
    rig = uneven(preset)
    rig.add(*JOBS[job])
    is_even = set(Counter(bound(rig, "j-").values()).values()) == {3}
    assert is_even == (preset == "spark")


def test_other_jobs_bare_pods_and_leaving_pods_do_not_count():
    rig = uneven()
    rig.add(of("Job", "x", pod("x-0")), of("Job", "y", pod("y-0")), pod("bare-0"), pod("bare-1"))
    rig.server.terminate(rig.pod("x-0"))
    rig.add(of("Job", "x", pod("x-1")))
    assert {rig.node_of(name) for name in ("x-1", "y-0", "bare-0", "bare-1")} == {"huge"}


def test_a_pods_own_preference_comes_first():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["small"]}]}
    liked = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}
    rig = uneven()
    rig.add(*(of("Job", "j", pod(f"j-{n}", affinity={"nodeAffinity": liked})) for n in range(3)))
    assert set(bound(rig, "j-").values()) == {"small"}
