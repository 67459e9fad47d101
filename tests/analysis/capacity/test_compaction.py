import importlib
import json

import numpy as np
import pytest

from scheduler.analysis.capacity import compact
from scheduler.analysis.capacity.shrinking import _search
from scheduler.analysis.world import World
from scheduler.config.load import load_config
from scheduler.model.kinds import RESOURCE_CLAIM
from tests.analysis.capacity.worlds import Drawn
from tests.analysis.workloads.manifests import snapshot_of
from tests.builders import HOSTNAME, anti_affinity, configuration, node, pod
from tests.claim_builders import (
    allocated,
    bound_pair,
    claiming,
    device_class,
    mounting,
    resource_claim,
    resource_slice,
)
from tests.gang_builders import RACK, member, racks
from tests.generate.dice import Dice
from tests.properties.seeds import seeds

NODES = [node(f"n{index}") for index in range(10)]
GPU = {"example.com/gpu": "1"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def one_on_each(name, cpu="1", count=10, **spec):
    return [pod(f"{name}-{index}", cpu, nodeName=f"n{index}", **spec) for index in range(count)]


def owned(document, kind):
    document["metadata"]["ownerReferences"] = [{"kind": kind, "name": "x", "controller": True}]
    return document


def compacted(*documents, config=None, **arguments):
    return compact(World(snapshot_of(*documents), config), **arguments)


def test_equal_nodes_shrink_to_the_sum():
    found = compacted(*NODES, *one_on_each("web"), pod("waiting", "100"))
    assert (found.nodes, found.needed, found.trials) == (10, 3, [3] * 11)
    assert (found.lower_bound, found.lower_bound_resource) == (3, "cpu")
    assert found.limits == {"the sum of requests for CPU": 11}
    assert (found.repacked_pods, found.pending) == (10, ["default/waiting"])


def test_pods_that_do_not_pack_or_repel_need_more_than_the_sum():
    found = compacted(*NODES, *one_on_each("web", "2100m", 7))
    assert (found.needed, found.lower_bound, found.limits) == (7, 4, {"Insufficient cpu": 11})
    apart = {"labels": {"app": "a"}, "affinity": anti_affinity({"app": "a"})}
    found = compacted(*NODES, *one_on_each("web", "1m", 6, **apart))
    assert (found.needed, *found.limits) == (6, "node(s) didn't match pod anti-affinity rules")


@pytest.mark.parametrize("kind", ["DaemonSet", "Node"])
def test_a_nodes_own_pods_take_room_on_it_and_go_with_it(kind):
    agents = [owned(each, kind) for each in one_on_each("agent", "2")]
    found = compacted(*NODES, *agents, *one_on_each("web"))
    assert (found.needed, found.lower_bound, found.node_pods) == (5, 5, 10)


def test_a_local_volume_and_the_control_plane_keep_their_nodes_and_a_cordon_does_not():
    master = node(
        "master", labels={"node-role.kubernetes.io/control-plane": ""}, unschedulable=True
    )
    found = compacted(
        *(*NODES, master, node("old", unschedulable=True), *bound_pair("data", on="n7")),
        pod("db", nodeName="n7", volumes=mounting("data")),
        pod("web", nodeName="old"),
    )
    assert (set(found.trials), found.kept_nodes) == ({2}, 2)
    assert [(each.pod, each.node) for each in found.staying] == [("default/db", "n7")]


def test_a_pod_that_no_node_would_take_now_stays_and_is_named():
    found = compacted(*NODES, pod("old", nodeName="n1", nodeSelector={"gone": "yes"}))
    assert found.needed == 1
    assert found.staying[0].reason.endswith("didn't match Pod's node affinity/selector")


def test_a_full_pool_does_not_keep_the_other_nodes():
    pool = [node(f"gpu{index}", "1", extra=GPU) for index in range(2)]
    users = [pod(f"train{index}", extra=GPU, nodeName=f"gpu{index}") for index in range(2)]
    assert set(compacted(*NODES, *pool, *users, *one_on_each("web")).trials) == {5}


def test_devices_are_allocated_anew_and_the_world_keeps_its_own():
    documents = [*NODES, device_class()]
    for index in range(10):
        name = f"n{index}"
        claim = allocated(resource_claim(name), name, "gpu-0", on=name)
        user = pod(name, "1m", nodeName=name, resourceClaims=claiming(name))
        documents += [resource_slice(name, name, 2), claim, user]
    world = World(snapshot_of(*documents))
    before = dict(world.cluster.objects(RESOURCE_CLAIM).by_key)
    assert compact(world, trials=2).trials == [5, 5]
    assert world.cluster.objects(RESOURCE_CLAIM).by_key == before


def test_a_pod_waits_for_its_company():
    def beside(app):
        term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": HOSTNAME}
        return {"podAffinity": {REQUIRED: [term]}}

    found = compacted(
        *NODES,
        pod("a", nodeName="n0", affinity=beside("b")),
        pod("b", nodeName="n0", labels={"app": "b"}, affinity=beside("c")),
        pod("c", nodeName="n0", labels={"app": "c"}),
    )
    assert (found.needed, found.staying, found.unplaced) == (1, [], [])


def test_an_ignored_resource_bounds_nothing():
    args = {"name": "NodeResourcesFit", "args": {"ignoredResources": list(GPU)}}
    config = load_config(json.dumps(configuration(profiles=[{"pluginConfig": [args]}])))
    nodes = [node(f"n{index}", extra=GPU) for index in range(10)]
    assert compacted(*nodes, *one_on_each("web", extra=GPU), config=config).needed == 3


def test_a_cluster_that_cannot_be_repacked_says_which_pods(monkeypatch):
    overfull = *NODES[:2], *one_on_each("a", "3", 2), *one_on_each("b", "3", 2)
    found = compacted(*overfull)
    assert found.needed == 2
    assert all("found no room" in each.reason for each in found.staying)
    assert len(found.staying) == 4
    module = importlib.import_module("scheduler.analysis.capacity.compaction")
    monkeypatch.setattr(module, "_FULL_REPACKS", 1)
    found = compacted(*overfull)
    assert (found.needed, found.trials, len(found.unplaced)) == (2, [], 2)


def test_one_seed_gives_one_result_and_the_answer_is_the_tenth_of_eleven():
    nodes = [node(f"n{index}", str(2 + index**2)) for index in range(20)]
    pods = [each for name in "ab" for each in one_on_each(name, count=20)]
    first, again, other = (compacted(*nodes, *pods, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first.needed == sorted(first.trials)[9]


def test_no_nodes_or_no_pods():
    assert compacted().needed == compacted(*NODES).needed == 0


@pytest.mark.parametrize("least", [0, 700, 1234])
def test_a_long_search_ends_on_a_size_that_fits_and_is_near_the_least(least):
    def first_stuck(chosen):
        return "stuck" if chosen.sum() < 1234 else None

    size, _ = _search(np.zeros(2000, bool), list(range(2000)), least, first_stuck)
    assert 1234 <= size < 1234 + 10


@pytest.mark.parametrize("seed", seeds(8))
def test_every_pod_is_accounted_for_and_no_trial_beats_the_bound(seed):
    world = Drawn(Dice(seed)).world()
    before, told = dict(world.cluster.pods.row_of), []
    found = compact(world, trials=3, progress=lambda done, total: told.append(done / total))
    counts = found.repacked_pods, found.node_pods, found.leaving_pods, len(found.staying)
    assert sum(counts) == len(before)
    assert all(found.lower_bound <= size <= found.nodes for size in found.trials)
    assert bool(found.trials) != bool(found.unplaced)
    assert world.cluster.pods.row_of == before
    assert told == sorted(told)


@pytest.mark.parametrize(("scheduler", "is_confined"), [("berth", True), ("other", False)])
def test_a_gang_is_repacked_in_one_domain_only_if_berth_serves_it(scheduler, is_confined):
    fields = {"says": {"required_topology": RACK}, "schedulerName": scheduler}
    members = [member(f"m{n}", "job", 3, nodeName=f"a{n}", **fields) for n in range(3)]
    found = compact(World(snapshot_of(*racks(a=[1, 1, 1], b=[1, 1], c=[1, 1]), *members)))
    assert (found.staying, found.unplaced) == ([], [])
    assert (f"its gang fits in no one {RACK}" in found.limits) is is_confined
