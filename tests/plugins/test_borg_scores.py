"""MarginalCost, StrandedResources and PriorityMix."""

import json
import random

import pytest

from scheduler.config.load import load_config
from scheduler.model.errors import BerthError
from tests.builders import configuration, enabling, node, pod
from tests.support.rig import Rig

GPU = "nvidia.com/gpu"
PRODUCTION = 1_000_000


def sized(name, cpu, gibibytes, gpus=0, **spec):
    extra = {"memory": f"{gibibytes}Gi"} | ({GPU: str(gpus)} if gpus else {})
    return pod(name, str(cpu), extra=extra, **spec)


def scoring(*names, **args):
    """Only these plugins score, and the first has the args."""
    lists = {"disabled": [{"name": "*"}], "enabled": [{"name": name} for name in names]}
    given = [{"name": names[0], "args": args}]
    profile = {"schedulerName": "berth", "plugins": {"score": lists}, "pluginConfig": given}
    return configuration(profiles=[profile])


def chosen(objects, incoming, config):
    rig = Rig(*objects, config=config)
    rig.add(incoming)
    return rig.node_of(incoming["metadata"]["name"])


def test_marginal_cost_minds_the_fullest_resource_where_least_allocated_takes_the_mean():
    objects = [
        *(node(name, "100", "100Gi") for name in ("lopsided", "even")),
        *(node(f"tiny-{n}", "1") for n in range(8)),
        sized("a", 80, 1, nodeName="lopsided"),
        sized("b", 50, 50, nodeName="even"),
    ]
    incoming = sized("new", 10, 10)
    assert chosen(objects, incoming, scoring("NodeResourcesFit")) == "lopsided"
    assert chosen(objects, incoming, scoring("MarginalCost", "NodeResourcesFit")) == "even"
    assert chosen(objects, incoming, scoring("MarginalCost", resources=["memory"])) == "lopsided"


def test_marginal_cost_still_spreads_pods_without_requests_on_overcommitted_nodes():
    bare = {"containers": [{"name": "main", "image": "app"}]}
    rig = Rig(
        node("a", "200m", "400Mi"), node("b", "200m", "400Mi"), config=scoring("MarginalCost")
    )
    rig.add(*(pod(f"old-{n}", nodeName="a", **bare) for n in range(3)))
    rig.add(*(pod(f"new-{n}", **bare) for n in range(3)))
    assert {rig.node_of(f"new-{n}") for n in range(3)} == {"b"}


def test_stranded_resources_keeps_cpu_beside_idle_gpus():
    objects = [
        node("gpu", "32", "128Gi", extra={GPU: "4"}),
        node("plain", "16", "64Gi"),
        sized("a", 2, 8, nodeName="plain"),
    ]
    incoming = sized("new", 8, 32)
    assert chosen(objects, incoming, None) == "gpu"
    assert chosen(objects, incoming, enabling("StrandedResources")) == "plain"
    blind = enabling("StrandedResources", resources=["cpu", "memory"])
    assert chosen(objects, incoming, blind) == "gpu"


def test_stranded_resources_notices_a_resource_that_a_node_gains():
    nodes = [node(name, "16", "64Gi") for name in "ab"]
    rig = Rig(*nodes, config=scoring("StrandedResources"))
    assert len(set(rig.preview(sized("new", 4, 16)).scores["StrandedResources"].values())) == 1
    rig.patch(nodes[0], status={"allocatable": {"example.com/fpga": "2"}})
    assert rig.preview(sized("new", 4, 16)).scores["StrandedResources"] == {"a": 0, "b": 100}


def test_rounding_does_not_set_apart_nodes_that_strand_the_same():
    objects = [node(f"n{n}", "30", "70Gi") for n in range(7)]
    objects += [sized(f"p{n}", 3 * n + 3, 7 * n + 7, nodeName=f"n{n}") for n in range(7)]
    preview = Rig(*objects, config=scoring("StrandedResources")).preview(sized("new", 3, 1))
    assert set(preview.scores["StrandedResources"].values()) == {100}


def marginal_cost(before, after, count):
    return sum(count**share for share in after) - sum(count**share for share in before)


def stranding(before, after, count):
    def stranded(shares):
        free = [1 - share for share in shares]
        return sum(each - min(free) for each in free)

    return stranded(after) - stranded(before)


@pytest.mark.parametrize(
    ("name", "cost"), [("MarginalCost", marginal_cost), ("StrandedResources", stranding)]
)
def test_each_choice_is_the_best_by_the_formula(name, cost):
    dice = random.Random(0)
    sizes = {f"n{n}": (dice.randint(40, 90), dice.randint(90, 300), n % 3 * 8) for n in range(9)}
    used = dict.fromkeys(sizes, (0, 0, 0))
    nodes = [node(n, str(c), f"{m}Gi", extra={GPU: str(g)}) for n, (c, m, g) in sizes.items()]
    rig = Rig(*nodes, config=scoring(name))

    def shares(amounts, size):
        return [amount / whole for amount, whole in zip(amounts, size, strict=True) if whole]

    for number in range(60):
        asked = (dice.randint(1, 8), dice.randint(1, 24), dice.choice((0, 0, 1)))
        after = {n: tuple(map(sum, zip(used[n], asked, strict=True))) for n in sizes}
        costs = {
            n: cost(shares(used[n], size), shares(after[n], size), len(sizes))
            for n, size in sizes.items()
            if all(amount <= whole for amount, whole in zip(after[n], size, strict=True))
        }
        rig.add(sized(f"p{number}", *asked))
        winner = rig.node_of(f"p{number}")
        assert costs[winner] == pytest.approx(min(costs.values()))
        used[winner] = after[winner]


def mixed(production_cpu, batch_cpu):
    return [
        *(node(name, "10", "100Gi") for name in ("production", "batch")),
        sized("a", production_cpu, 1, nodeName="production", priority=PRODUCTION),
        sized("b", batch_cpu, 1, nodeName="batch", priority=PRODUCTION - 1),
    ]


@pytest.mark.parametrize(
    ("objects", "priority", "without", "with_it"),
    [(mixed(5, 6), PRODUCTION, "production", "batch"), (mixed(6, 5), 0, "batch", "production")],
)
def test_priority_mix_puts_a_pod_beside_the_other_kind(objects, priority, without, with_it):
    incoming = sized("new", 1, 1, priority=priority)
    assert chosen(objects, incoming, None) == without
    assert chosen(objects, incoming, enabling("PriorityMix")) == with_it


@pytest.mark.parametrize("line", [0, PRODUCTION + 1])
def test_priority_mix_is_silent_while_all_pods_are_of_one_kind(line):
    rig = Rig(*mixed(5, 6), config=scoring("PriorityMix", productionPriority=line))
    assert "PriorityMix" not in rig.preview(sized("new", 1, 1)).scores


def test_priority_mix_follows_pods_and_nodes_and_each_profiles_line():
    low, high = (scoring("PriorityMix", productionPriority=n)["profiles"][0] for n in (5, 50))
    config = configuration(profiles=[low, high | {"schedulerName": "high"}])
    middle = sized("middle", 2, 1, nodeName="a", priority=10)
    top = sized("top", 3, 1, nodeName="a", priority=100)
    rig = Rig(node("a", "10"), middle, top, sized("low", 1, 1, nodeName="a"), config=config)

    def scores(name, on):
        return rig.preview(sized("new", 1, 1, schedulerName=name)).scores["PriorityMix"][on]

    rig.add(node("b"))
    assert (scores("berth", "a"), scores("high", "a")) == (50, 30)
    rig.add(*(node(f"n{n}", "10") for n in range(20)))
    rig.add(sized("late", 4, 1, nodeName="n19", priority=100))
    rig.delete(middle)
    assert (scores("berth", "a"), scores("high", "n19")) == (30, 40)


@pytest.mark.parametrize("name", ["MarginalCost", "StrandedResources"])
@pytest.mark.parametrize(
    ("resources", "problem"),
    [
        (["cpu", "gpu"], r"resources\[1\]: 'gpu' is not a resource"),
        (["cpu", "cpu"], r"resources\[1\]: 'cpu' is listed twice"),
        ([f"a.io/r{n}" for n in range(17)], "resources: more than the limit of 16"),
    ],
)
def test_wrong_resources_are_named(name, resources, problem):
    with pytest.raises(BerthError, match=problem):
        load_config(json.dumps(enabling(name, resources=resources)))
