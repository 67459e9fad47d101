import pytest

from scheduler import Hold, NodePlugin, Plugin, Reason
from scheduler.engine.actions import Fence
from scheduler.engine.extender.offer import Offer
from scheduler.engine.extender.verdicts import NOT_SEEN_YET, NoVerdictError
from tests.builders import configuration, enabling, node, pod
from tests.support.extender_rig import ExtenderRig
from tests.support.objects import budget, running
from tests.support.server import PREEMPTED
from tests.support.watches import parse

RED = {"team": "red"}
AT_LIMIT = "node(s) were at the team's limit"


def with_plugin(*objects, **members):
    mine = type("Mine", (NodePlugin,), members)
    return ExtenderRig(*objects, config=enabling("Mine", only=True), plugin=mine)


def test_each_refused_node_has_its_reasons():
    nodes = node("a"), node("b"), node("small", "1", "1Gi"), node("unasked", "1")
    new = pod("new", "2", labels=RED, extra={"memory": "2Gi"})
    rig = ExtenderRig(*nodes, running("old", "a", labels=RED), new)
    screening = rig.screen("new", "small", "b", "a", "unseen")
    assert screening.passing.tolist() == [False, True, False, False]
    assert screening.refused == {
        "small": "Insufficient cpu, Insufficient memory",
        "a": AT_LIMIT,
        "unseen": NOT_SEEN_YET,
    }
    assert rig.actions == []


def test_an_unseen_node_is_an_error_rather_than_a_refusal_when_nothing_else_fits():
    rig = ExtenderRig(pod("new"))
    with pytest.raises(NoVerdictError, match="has not seen the node b yet"):
        rig.screen("new", "b")


def test_a_node_that_is_sent_whole_is_judged_unseen_and_then_forgotten():
    rig = ExtenderRig(pod("new", "2"))
    sent = [node("big"), node("small", "1")]
    offer = Offer(["big", "small"], lambda at: parse(sent[at]))
    screening = rig.engine.filter(parse(rig.pod("new")), offer, 0)
    assert screening.refused == {"small": "Insufficient cpu"}
    assert (rig.engine.cluster.nodes.count, rig.engine.cluster.nodes.row_of) == (0, {})


def test_an_offer_that_is_used_again_follows_nodes_that_came_and_went():
    rig, offer = ExtenderRig(node("a"), node("b"), pod("new")), Offer(["a", "b"])
    survivors = offer.only(rig.engine.filter(parse(rig.pod("new")), offer, 0).passing)
    rig.delete(node("a"))
    rig.add(node("huge", "64"))  # takes a's row
    assert rig.engine.prioritize(parse(rig.pod("new")), survivors, 0).tolist() == [0, 10]


def test_volumes_are_left_to_kube_scheduler():
    claim = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    assert ExtenderRig(node("a"), pod("db", volumes=claim)).passing("db", "a") == ["a"]


def test_a_lone_profile_serves_every_name_and_several_only_their_own():
    objects = node("a"), pod("other", schedulerName="other")
    assert ExtenderRig(*objects).passing("other", "a") == ["a"]
    two = configuration(profiles=[{"schedulerName": "x"}, {"schedulerName": "y"}])
    with pytest.raises(NoVerdictError, match="no profile for the schedulerName 'other'"):
        ExtenderRig(*objects, config=two).screen("other", "a")


def test_only_the_best_get_ten_however_close_the_others_are():
    ratings = {"best": 100, "equal": 100, "close": 99, "half": 50, "worst": 0, "refused": 900}
    rig = with_plugin(
        *map(node, ratings),
        pod("new"),
        rate=lambda s, k, n: ratings[n.name],
        check=lambda s, k, n: Reason("no") if n.name == "refused" else None,
    )
    assert rig.grades("new", *ratings, "unseen") == [10, 10, 9, 5, 0, 0, 0]
    assert rig.grades("new", "close", "half") == [10, 0]
    assert rig.grades("new", "best", "equal") == [10, 10]


def test_a_failing_score_shows_in_the_filter_since_kube_scheduler_would_ignore_it():
    rig = with_plugin(node("a"), node("b"), pod("new"), rate=lambda s, k, n: 1 / 0)
    with pytest.raises(NoVerdictError, match=r"the plugin Mine failed .* ZeroDivisionError"):
        rig.screen("new", "a", "b")


def test_a_hold_is_a_refusal_only_if_more_nodes_would_help():
    def key(self, pod, cluster, now):
        return Hold("not now", unschedulable=pod.name == "grow")

    rig = with_plugin(node("a"), pod("grow"), pod("wait"), key=key)
    assert rig.screen("grow", "a").refused == {"a": "not now"}
    with pytest.raises(NoVerdictError, match="not now"):
        rig.screen("wait", "a")
    assert rig.preempt("wait", a=["x"]) == {}


def test_preemption_keeps_drops_and_completes_candidates():
    rig = ExtenderRig(
        *map(node, "abcd"),
        *(running(f"filler-{name}", name, "3", priority=1) for name in "abc"),
        running("equal", "b", labels=RED, priority=9),
        running("lower", "c", labels=RED, priority=5),
        running("bystander", "c", "0"),
        budget(RED, allowed=0),
        pod("new", "3", labels=RED, priority=9),
    )
    proposed = {name: [f"filler-{name}"] for name in "abc"}
    proposed["c"].append("gone-from-berths-view")
    assert rig.preempt("new", **proposed, unseen=["x"]) == {
        "a": (["filler-a"], 0),
        "c": (["lower", "filler-c", "gone-from-berths-view"], 1),
    }


def test_without_default_preemption_no_victim_is_added():
    config = enabling("TeamCap", limit=1)
    config["profiles"][0]["plugins"]["postFilter"] = {"disabled": [{"name": "*"}]}
    residents = running("filler", "a", "3"), running("mate", "a", labels=RED)
    rig = ExtenderRig(node("a"), *residents, pod("new", labels=RED, priority=9), config=config)
    assert rig.preempt("new", a=["filler"]) == {}
    assert rig.preempt("new", a=["mate"]) == {"a": (["mate"], 0)}


def nominated(*others):
    """`new` is nominated to `a`, where a teammate is; evicting on `b` would let it in too."""
    new = pod("new", labels=RED, priority=9) | {"status": {"nominatedNodeName": "a"}}
    residents = running("mate", "a", labels=RED), running("filler", "b", "4")
    return ExtenderRig(node("a"), node("b"), *residents, new, *others)


def test_a_nominees_place_is_held_and_it_waits_for_its_victim():
    rig = nominated(pod("rival", labels=RED))
    assert rig.screen("new", "a").being_cleared is None
    rig.server.terminate(rig.server.patch_status(rig.pod("mate"), {"conditions": [PREEMPTED]}))
    rig.settle()
    assert rig.screen("new", "a").being_cleared == "a"
    rig.finish_terminating()
    assert (rig.passing("rival", "a"), rig.passing("new", "a")) == ([], ["a"])


def refused_by_a_teammate():
    mate = running("mate", "a", labels=RED)
    residents = mate, running("filler", "b", "4")
    rig = ExtenderRig(*map(node, "abc"), *residents, pod("new", labels=RED, priority=9))
    assert rig.passing("new", "a") == []
    return rig, mate


def test_nothing_is_evicted_for_a_pod_whose_refusal_is_already_out_of_date():
    rig, mate = refused_by_a_teammate()
    rig.delete(mate)
    with pytest.raises(NoVerdictError, match="now fits without evictions"):
        rig.preempt("new", b=["filler"])


def test_a_refusal_is_kept_until_the_watch_shows_the_pod():
    mate = running("mate", "a", labels=RED)
    rig = ExtenderRig(node("a"), mate)
    rig.server.delete(mate)
    rig.server.create(pod("new", labels=RED))
    assert rig.passing("new", "a") == []
    for _ in range(20):
        rig.now += 1
        rig.step()
    rig.wait(1)
    assert rig.names(Fence) == ["new"]


@pytest.mark.parametrize("through", ["a label", "data"])
def test_a_pod_whose_candidates_were_all_dropped_is_touched_when_one_may_open(through):
    def check(self, key, node):
        return None if self.data or "open" in node.labels else Reason("closed", through == "data")

    objects = node("a"), running("filler", "a", "4"), pod("new", priority=9)
    rig = with_plugin(*objects, fetch=lambda s: 0, data=False, check=check)
    assert rig.preempt("new", a=["filler"]) == {}
    rig.wait(100)
    assert rig.actions == []
    if through == "data":
        rig.feed("Mine", True)
    else:
        rig.patch(node("a"), metadata={"labels": {"open": "yes"}})
    rig.wait(100)
    assert rig.names(Fence) == ["new"]


@pytest.mark.parametrize(
    ("only", "volumes", "victims"),
    [
        (False, [], ["mate"]),
        (True, [], ["filler", "mate"]),
        (False, [{"name": "v", "rbd": {}}], ["filler", "mate"]),
    ],
    ids=["with every filter", "with only its own", "for a pod with a disk"],
)
def test_a_victim_that_an_added_one_makes_needless_is_spared_if_berth_can_tell(
    only, volumes, victims
):
    residents = running("filler", "a", "2"), running("mate", "a", "2", labels=RED)
    new = pod("new", "2", labels=RED, priority=9, volumes=volumes)
    rig = ExtenderRig(node("a"), *residents, new, config=enabling("TeamCap", only=only, limit=1))
    assert rig.preempt("new", a=["filler"]) == {"a": (victims, 0)}


def test_a_filter_that_compares_nodes_sees_them_all_when_one_is_checked():
    def emptiest(self, key, rows):
        yield Reason("fuller than another"), rows.count(RED) > rows.count(RED).min()

    mine = type("Mine", (Plugin,), {"filter": emptiest})
    objects = node("a"), node("b"), running("mate", "a", labels=RED), pod("new")
    rig = ExtenderRig(*objects, config=enabling("Mine"), plugin=mine)
    assert rig.bind("new", "a") == ["the pod no longer fits on a: fuller than another"]


def test_a_refused_pod_is_touched_once_when_an_offered_node_opens():
    rig, mate = refused_by_a_teammate()
    rig.wait(100)
    assert rig.actions == []  # it fits on c, which kube-scheduler did not offer
    rig.delete(mate)
    rig.wait(100)
    assert rig.names(Fence) == ["new"]
    rig.delete(rig.pod("new"))
    rig.wait(100)
    assert rig.engine.next_timer() is None


def test_new_data_touches_a_refused_pod_at_once():
    members = {"fetch": lambda s: 0, "data": Reason("closed"), "check": lambda s, k, n: s.data}
    rig = with_plugin(node("a"), pod("new"), **members)
    assert rig.passing("new", "a") == []
    rig.feed("Mine", None)
    assert rig.names(Fence) == ["new"]
