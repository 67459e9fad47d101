"""The score of `--preset pack`."""

import json
from random import Random

import numpy as np
import pytest

from scheduler.model.node import parse_node
from scheduler.model.pod import parse_pod
from scheduler.plugins.fragmentation import Fragmentation, costs
from scheduler.plugins.fragmentation.sample import Sample
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows
from scheduler.state.trial import Trial
from tests.builders import configuration, node, pod
from tests.support.rig import Rig

DEVICE = "example.com/device"
TAINT = {"key": "pool", "effect": "NoSchedule"}
TOLERANT = {"tolerations": [{"key": "pool", "operator": "Exists"}]}
DAEMON = [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "controller": True}]


def scoring(*names, strategy="LeastAllocated"):
    """A configuration with only these scores."""
    lists = {"disabled": [{"name": "*"}], "enabled": [{"name": n, "weight": 1} for n in names]}
    args = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": strategy}}}
    profile = {"schedulerName": "berth", "plugins": {"score": lists}, "pluginConfig": [args]}
    return configuration(profiles=[profile])


PACK = scoring("Fragmentation")
LEAST, MOST = scoring("NodeResourcesFit"), scoring("NodeResourcesFit", strategy="MostAllocated")


def choice(objects, incoming, config=PACK):
    return Rig(*objects, config=config).preview(incoming).node


def asking(name, cpu, devices=0, **fields):
    return pod(name, str(cpu), extra={DEVICE: str(devices)} if devices else None, **fields)


def requiring(key, *values):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"affinity": {"nodeAffinity": required}}


def test_it_alone_keeps_the_cpu_that_a_free_device_needs():
    objects = [
        *(node(name, "16", extra={DEVICE: "2"}) for name in ("tight", "spent", "roomy")),
        *(asking(f"on-{name}", 4, 1, nodeName=name) for name in ("tight", "roomy")),
        asking("filler", 8, nodeName="tight"),
        asking("both", 8, 2, nodeName="spent"),
    ]
    chosen = [choice(objects, asking("new", 4), config) for config in (PACK, MOST, LEAST)]
    assert chosen == ["spent", "tight", "roomy"]


@pytest.mark.parametrize(("usual", "expected"), [(3, "five"), (5, "four")])
def test_the_choice_follows_the_shapes_that_are_placed(usual, expected):
    """Two cores taken from five leave room for a pod of three; from four, none is lost to fives."""
    objects = [node("full", "30"), node("four", "4100m"), node("five", "5100m")]
    objects += [pod(f"small-{name}", "100m", nodeName=name) for name in ("four", "five")]
    objects += [asking(f"usual-{n}", usual, nodeName="full") for n in range(30 // usual)]
    assert choice(objects, asking("new", 2)) == expected


@pytest.mark.parametrize(
    ("picky", "others"),
    [
        ({"nodeSelector": {"disk": "fast"}}, {}),
        (requiring("disk", "fast", "faster"), {}),
        ({}, {"taints": [TAINT]}),
    ],
)
def test_a_pod_with_a_choice_leaves_scarce_nodes_to_pods_with_none(picky, others):
    nodes = [node("scarce", "8", labels={"disk": "fast"})]
    nodes += [node(f"plain-{n}", "8", **others) for n in range(4)]
    incoming = pod("new", **TOLERANT)

    def beside(**rules):
        return [*nodes, *(pod(f"old-{n}", nodeName="scarce", **rules) for n in range(3))]

    assert choice(beside(**picky), incoming).startswith("plain")
    assert choice(beside(**picky), incoming, MOST) == "scarce"
    assert choice(beside(**TOLERANT), incoming) == "scarce"


def test_a_node_with_only_daemons_counts_as_empty():
    daemon = pod("daemon", "2", nodeName="idle")
    daemon["metadata"]["ownerReferences"] = DAEMON
    objects = [node("idle"), node("used"), daemon, pod("old", nodeName="used")]
    assert [choice(objects, pod("new"), config) for config in (PACK, MOST)] == ["used", "idle"]


def test_large_nodes_are_opened_first_but_not_the_last_one_nor_those_with_devices():
    small = [node(f"small-{n}", "4", "16Gi") for n in range(20)]
    large = [node(f"large-{n}", "32", "128Gi") for n in range(20)]
    equipped = [node(f"device-{n}", "32", "128Gi", extra={DEVICE: "4"}) for n in range(20)]
    assert choice(small + large, pod("new")).startswith("large")
    assert choice(small + large[:1], pod("new")).startswith("small")
    assert choice(small + equipped, pod("new")).startswith("small")


def test_a_preference_of_the_pod_counts():
    objects = [node("used"), node("liked", labels={"rack": "a"}), pod("old", nodeName="used")]
    term = {"matchExpressions": [{"key": "rack", "operator": "Exists"}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": term}]}
    config = scoring("Fragmentation", "NodeAffinity")
    config["profiles"][0]["plugins"]["score"]["enabled"][1]["weight"] = 2
    assert choice(objects, pod("new"), config) == "used"
    assert choice(objects, pod("new", affinity={"nodeAffinity": wish}), config) == "liked"


@pytest.mark.parametrize("count", [2, 100, 101, 102, 5000])
def test_only_the_best_gets_the_full_score_however_small_its_lead(count):
    raw = np.append(np.linspace(-1000, -1, count - 1), -1 + 1e-9)
    scores = Fragmentation().normalise(None, raw)
    assert (scores[0], scores[-1]) == (0, 100)
    assert scores[-2] < 100
    assert (np.diff(scores) >= 0).all()


@pytest.mark.filterwarnings("error")
def test_huge_and_absent_amounts_give_finite_costs():
    cluster = Cluster()
    vast = node("vast", "1e30", "1e30", extra={DEVICE: "1e30", "pods": "1e30"})
    for each in (vast, node("none", "0", "0", extra={"pods": "0"}), node("plain")):
        set_node(cluster, each)
    odd = [pod("bare", "0"), pod("tiny", "1n"), pod("giant", "1e30", extra={"memory": "1e30"})]
    odd += [asking("greedy", 1, 10**30), pod("unknown", extra={"example.com/unknown": "1"})]
    for resident, where in zip(odd, ("none", "vast", "plain", "gone", "vast"), strict=True):
        assert all(np.isfinite(list(raw_costs(cluster, each).values())).all() for each in odd)
        cluster.place(parsed(resident), cluster.row_for(where))


def test_a_sample_is_bounded_keeps_large_groups_and_stands_for_the_rest():
    sample = Sample(48)
    for key in [*range(5000), *["common"] * 1000]:
        sample.count(key, (), +1)
    groups, scales = sample.draw({"pods": 1.0})
    estimates = {each.key: each.count * scale for each, scale in zip(groups, scales, strict=True)}
    assert len(groups) == 48
    assert estimates.pop("common") == 1000
    assert sum(estimates.values()) == pytest.approx(5000, rel=0.4)


def parsed(manifest):
    return parse_pod(json.dumps(manifest).encode())


def set_node(cluster, manifest):
    made = parse_node(json.dumps(manifest).encode())
    cluster.set_node(cluster.row_for(made.name), made)


def raw_costs(cluster, incoming):
    rows = np.flatnonzero(cluster.nodes.present)
    raw = Fragmentation().score(parsed(incoming).requests, Rows(cluster, rows))
    return {cluster.nodes.names[row]: each for row, each in zip(rows, raw.tolist(), strict=True)}


@pytest.mark.parametrize(("seed", "candidates"), [(0, 256), (1, 256), (2, 4)])
def test_after_random_events_it_agrees_with_a_fresh_start(seed, candidates, monkeypatch):
    monkeypatch.setattr(costs, "MAX_CANDIDATES", candidates)
    random, live, nodes = Random(seed), Cluster(), {}

    def any_pod(name):
        rules = random.choice([{}, TOLERANT, requiring("kind", str(random.randrange(60)), "a")])
        return asking(name, f"{random.randint(1, 30)}00m", random.choice((0, 0, 1, 2)), **rules)

    for step in range(600):
        name, draw = f"node-{random.randrange(20)}", random.random()
        if step < 15 or draw < 0.03:
            nodes[name] = node(
                name,
                random.choice(("32", "64")),
                labels={"kind": random.choice("ab")},
                extra={DEVICE: random.choice(("0", "16"))},
                taints=[TAINT] * random.randrange(2),
                unschedulable=random.random() < 0.1,
            )
            set_node(live, nodes[name])
        elif draw < 0.04 and nodes.pop(name, None):
            live.set_node(live.row_for(name), None)
        elif draw < 0.3 and live.pods.by_key:
            live.remove(random.choice(list(live.pods.by_key)))
        elif draw < 0.4:
            with Trial(live) as trial:
                for key in list(live.pods.by_key)[: random.randrange(40)]:
                    trial.remove(key)
                raw_costs(live, any_pod("tried"))
        else:
            live.place(parsed(any_pod(f"pod-{step}")), live.row_for(name))
        incoming = any_pod("new")
        found = raw_costs(live, incoming)
        if step % 12 == 0:
            fresh = Cluster()
            for each in random.sample(list(nodes.values()), len(nodes)):
                set_node(fresh, each)
            for key, row in reversed(live.pods.row_of.items()):
                fresh.place(live.pods.by_key[key], fresh.row_for(live.nodes.names[row]))
            assert found == raw_costs(fresh, incoming)


def outcome(nodes, pods, config):
    """The pods that were bound, and the nodes that they use."""
    rig = Rig(*nodes, config=config)
    rig.add(*pods)
    bound = [each for each in rig.server.cluster.all("Pod") if each["spec"].get("nodeName")]
    return bound, {each["spec"]["nodeName"] for each in bound}


def test_it_leaves_fewer_devices_idle_and_fewer_pods_pending_than_either_strategy():
    random, pods, left = Random(0), [], 160
    nodes = [node(f"a-{n}", "64", labels={"kind": "a"}, extra={DEVICE: "8"}) for n in range(15)]
    nodes += [node(f"b-{n}", "48", labels={"kind": "b"}, extra={DEVICE: "2"}) for n in range(20)]
    shapes = [(4, 1, {})] * 6 + [(10, 1, {})] * 4 + [(16, 0, {})] * 2 + [(40, 8, {})]
    shapes += [(8, 1, requiring("kind", "b"))] * 4
    while left > 0:
        cpu, devices, rules = random.choice(shapes)
        pods.append(asking(f"pod-{len(pods):03}", cpu, devices, **rules))
        left -= devices

    def idle_and_pending(config):
        bound, _ = outcome(nodes, pods, config)
        asks = (each["spec"]["containers"][0]["resources"]["requests"] for each in bound)
        return 160 - sum(int(each.get(DEVICE, 0)) for each in asks), len(pods) - len(bound)

    (idle, pending), *others = map(idle_and_pending, (PACK, LEAST, MOST))
    assert all(2 * idle <= theirs and pending <= waiting for theirs, waiting in others)


@pytest.mark.parametrize("sizes", [[32], [16, 32, 64]])
def test_cpu_and_memory_take_no_more_nodes_than_with_most_allocated(sizes):
    """Large enough for the policy to outweigh luck, which is worth a node either way."""
    random = Random(0)
    cores = random.choices(sizes, k=300)
    nodes = [node(f"n{n}", str(each), f"{4 * each}Gi") for n, each in enumerate(cores)]
    cpus, memories = ("1", "2", "4", "8", "12"), ("1Gi", "2Gi", "4Gi", "16Gi", "32Gi", "48Gi")
    pods = [
        pod(f"pod-{n:03}", random.choice(cpus), extra={"memory": random.choice(memories)})
        for n in range(800)
    ]
    (bound, used), (_, used_by_most) = (outcome(nodes, pods, each) for each in (PACK, MOST))
    assert len(bound) == len(pods)
    assert len(used) <= len(used_by_most)
