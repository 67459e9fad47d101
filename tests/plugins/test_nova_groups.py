from collections import Counter

import pytest

from scheduler.engine.actions import Announce, Bind, Evict
from tests.builders import node, pod
from tests.support.explaining import explained, fix_texts
from tests.support.extender_rig import ExtenderRig
from tests.support.nova import annotated, rules_of, using, with_status
from tests.support.rig import Rig
from tests.support.simulation import of

CONFIG = using("MaxPerNode")
GROUP = {"berth.dev/max-per-node-group": "db"}


def member(name, limit, owner="web-1", **fields):
    made = of("ReplicaSet", owner, pod(name, "100m", **fields))
    return annotated(made, "max-per-node", limit) if limit else made


def test_a_node_takes_so_many_of_a_controllers_pods_and_one_leaving_wakes_the_next():
    objects = node("a"), node("b"), *(member(f"p{n}", " 2 ") for n in range(5))
    assert Rig(*objects).node_of("p4")
    rig = Rig(*objects, config=CONFIG)
    assert Counter(each.node for each in rig.sent(Bind)) == {"a": 2, "b": 2}
    rig.delete(rig.pod("p0"))
    assert rig.node_of("p4")


def test_a_rollout_can_surge_unless_the_label_joins_its_replica_sets():
    for labels, expected in ((None, "a"), (GROUP, None)):
        old, new = (member(f"v{n}", "1", f"web-{n}", labels=labels) for n in (1, 2))
        elsewhere = member("other", "1", labels=labels, namespace="other")
        rig = Rig(node("a"), old, new, elsewhere, config=CONFIG)
        assert (rig.node_of("v2"), rig.node_of("other")) == (expected, "a")


@pytest.mark.parametrize("own", [None, "5"])
@pytest.mark.parametrize("is_placed", [True, False])
def test_a_placed_or_nominated_members_limit_binds_newcomers(own, is_placed):
    strict = member("strict", "1", schedulerName="other", nodeName="a" if is_placed else "")
    rig = Rig(node("a"), with_status(strict, nominatedNodeName="a"), config=CONFIG)
    rig.add(member("p", own))
    assert "as many pods of the pod's group" in rig.message_of("p")
    rig.delete(strict)
    assert rig.node_of("p") == "a"


@pytest.mark.parametrize(("limits", "own"), [(("2", "2"), "2"), (("2", None), "9")])
def test_a_preemptor_evicts_just_enough_members(limits, own):
    residents = [member(f"r{n}", limits[n], nodeName="a", priority=n) for n in (0, 1)]
    bystander = pod("bystander", nodeName="a", priority=-1)
    rig = Rig(node("a"), *residents, bystander, member("p", own, priority=5), config=CONFIG)
    rig.finish_terminating()
    assert (rig.names(Evict), rig.node_of("p")) == (["r0"], "a")


@pytest.mark.parametrize("text", ["0", "-1", "two", "1.5", "", "1001", "9" * 5000, "²"])
def test_a_malformed_limit_holds_only_its_own_pod_until_it_is_mended(text):
    bad = annotated(member("bad", None), "max-per-node", text)
    placed = annotated(member("placed", None, nodeName="a"), "max-per-node", text)
    rig = Rig(node("a"), placed, bad, member("good", "3"), config=CONFIG)
    assert (rig.node_of("bad"), rig.node_of("good")) == (None, "a")
    assert any("whole number from 1 to 1000" in str(each) for each in rig.sent(Announce))
    rig.patch(bad, metadata={"annotations": {"berth.dev/max-per-node": "3"}})
    assert rig.node_of("bad") == "a"


def test_a_limit_needs_a_group():
    rig = Rig(node("a"), annotated(pod("p"), "max-per-node", "2"), config=CONFIG)
    assert "needs a controller, or the label berth.dev/max-per-node-group" in rig.message_of("p")


def test_the_extender_counts_the_pods_that_it_binds():
    rig = ExtenderRig(node("a"), node("b"), member("x", "1"), member("y", "1"), config=CONFIG)
    rig.bind("x", "a")
    assert rig.passing("y", "a", "b") == ["b"]


def test_explain_offers_a_higher_limit_only_where_that_would_do():
    for theirs, is_offered in ((None, True), ("1", False)):
        found = explained(
            node("a"), member("r", theirs, nodeName="a"), member("p", "1"), config=CONFIG
        )
        rule = "at its limit on pods of ReplicaSet web-1", "1 there, of 1 allowed"
        assert rules_of(found) == [rule]
        assert ("raise berth.dev/max-per-node to 2" in fix_texts(found)) == is_offered
        assert "add a node like a" in fix_texts(found)
