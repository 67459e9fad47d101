"""Counts and indexes equal a plain recount, and cost no walk over all pods."""

import random
from collections import Counter

import numpy as np
import pytest

from scheduler.model.affinity import PodQuery
from scheduler.model.labels import Requirement, Selector
from scheduler.state.cluster import Cluster
from scheduler.state.domains import any_in_domain, count_in_domain
from scheduler.state.label_index import LabelIndex
from scheduler.state.podset import Crowd, PodSet
from scheduler.state.rows import Rows
from scheduler.state.selector_index import SelectorIndex
from tests.builders import ZONE, node, pod
from tests.support.objects import running
from tests.support.rig import Rig
from tests.support.watches import parse
from tests.support.work import count_calls


def query(*requirements):
    selector = Selector(tuple(Requirement(*each) for each in requirements))
    return PodQuery.within("default", selector, with_terminating=True)


def filled(labels_of, count):
    cluster = Cluster()
    for index in range(count):
        place(cluster, index, labels_of(index))
    return cluster


def place(cluster, index, labels):
    cluster.place(parse(pod(f"p-{index}", labels=labels)), cluster.row_for(f"n-{index % 7}"))


def test_counts_stay_right_as_a_set_grows_past_the_rows_and_dwindles():
    dice, pods, rows, capacity = random.Random(0), PodSet(), {}, 8
    for step in range(600):
        capacity += step % 100 == 99
        if dice.random() < (0.8 if step % 200 < 70 else 0.1):
            pods.add(str(step), rows.setdefault(str(step), dice.randrange(capacity)))
        elif rows:
            pods.discard(key := dice.choice(list(rows)))
            del rows[key]
        expected = [Counter(rows.values())[row] for row in range(capacity)]
        assert pods.count_by_row(capacity, -2).tolist() == [-2 * each for each in expected]
        assert pods.occupied(capacity).tolist() == [each > 0 for each in expected]
        by_parity = pods.count_by_code(np.arange(capacity) % 2, 2).tolist()
        assert by_parity == [sum(expected[::2]), sum(expected[1::2])]


def test_a_set_larger_than_the_cluster_is_not_read_again_for_each_count(monkeypatch):
    pods, reads = PodSet(), count_calls(monkeypatch, Crowd, "rows")
    for index in range(100):
        pods.add(str(index), index % 8)
        if index >= 8:
            assert pods.count_by_row(8).sum() == index + 1
    assert len(reads) == 1


def test_nodes_count_as_domains_only_while_each_has_a_value_of_its_own():
    rig = Rig(*(node(name, labels={"rack": name}) for name in "abc"), running("web", "a"))
    cluster = rig.engine.cluster

    def near():
        pods, column = cluster.matcher.matching(query()), cluster.nodes.column("rack")
        rows = Rows(cluster, np.array([cluster.nodes.row_of[name] for name in "abc"]))
        counts = count_in_domain(pods, column, rows)
        assert (any_in_domain(pods, column, rows) == (counts > 0)).all()
        return counts.tolist()

    assert near() == [1, 0, 0]
    for name, rack, expected in (
        ("b", "a", [1, 1, 0]),
        ("a", None, [0] * 3),
        ("a", "z", [1, 0, 0]),
    ):
        rig.patch(node(name), metadata={"labels": {"rack": rack}})
        assert near() == expected


def test_spread_is_right_after_its_column_was_dropped_and_numbered_anew():
    rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    web = {"app": "web"}
    rules = [rule | {"labelSelector": {"matchLabels": web}}]
    spreading = pod("web", labels=web, topologySpreadConstraints=rules)
    rig = Rig(node("a", labels={ZONE: "old"}), node("b", labels={ZONE: "west"}))
    rig.add(running("first", "a", labels=web))
    assert rig.preview(spreading).feasible == ["b"]
    rig.patch(node("a"), metadata={"labels": {ZONE: "east"}})
    assert rig.preview(spreading).feasible == ["b"]
    for index in range(300):
        rig.engine.cluster.nodes.column(f"key-{index}")
    assert rig.preview(spreading).feasible == ["b"]


@pytest.mark.parametrize("operator", [("Exists",), ("In", ("x",))])
def test_a_selector_on_a_new_key_looks_only_at_the_pods_that_have_it(monkeypatch, operator):
    cluster = filled(lambda index: {f"key-{index}": "x"}, 400)
    walks = count_calls(monkeypatch, LabelIndex, "_walk")
    looks = count_calls(monkeypatch, Selector, "matches")
    for index in range(100):
        found = cluster.matcher.matching(query((f"key-{index}", *operator)))
        assert found.keys == [f"default/p-{index}"]
    place(cluster, 400, {"key-7": "x"})
    assert (len(walks), len(looks)) == (0, 101)


def test_selectors_for_all_tenants_but_one_share_the_walk(monkeypatch):
    cluster = filled(lambda index: {"tenant": str(index % 100)} if index < 300 else {}, 400)
    looks = count_calls(monkeypatch, Selector, "matches")
    for tenant in map(str, range(100)):
        others = query(("tenant", "Exists"), ("tenant", "NotIn", (tenant,)))
        crowd = cluster.matcher.crowd(others, cluster.nodes.capacity)
    assert len(looks) == 600
    assert sorted(crowd.rows()) == sorted(cluster.matcher.matching(others).rows())


def test_the_label_index_is_right_as_keys_become_common_and_is_empty_at_the_end():
    pods, keys = {}, [f"key-{number}" for number in range(40)]
    index = LabelIndex(pods)

    def check():
        for key in keys:
            expected = {name for name, each in pods.items() if each.labels[key] == "1"}
            assert set().union(*index.having(key, ["1", "9"])) == expected
        assert len(index._asked) <= 32

    for number in range(300):
        new = parse(pod(f"p-{number}", labels=dict.fromkeys(keys, str(number % 3))))
        pods[new.key] = new
        index.add(new)
        if number % 70 == 0:
            check()
    while pods:
        if len(pods) % 100 == 0:
            check()
        index.remove(pods.popitem()[1])
    assert not (index._keys or index._asked)


def test_selectors_that_come_and_go_leave_nothing_in_their_index():
    index = SelectorIndex()
    selectors = [query(*each).selector for each in ([], [("a", "Exists")], [("a", "In", ("x",))])]
    for selector in selectors:
        index.add(selector, selector, frozenset(["default"]))
    assert index.candidates("default", {"a": "y"}) == selectors[:2]
    assert index.candidates("default", {"b": "x"}) == selectors[:1]
    for selector in selectors:
        index.remove(selector)
    assert vars(index) == vars(SelectorIndex())
