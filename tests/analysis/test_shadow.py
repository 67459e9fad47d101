import copy
from dataclasses import dataclass

import pytest

from scheduler import NodePlugin
from scheduler.analysis.shadow import engine, journal
from scheduler.analysis.shadow.engine import BACKOFF_SECONDS, Shadow
from scheduler.analysis.shadow.races import MAX_RACERS, WINDOW_SECONDS
from scheduler.config.load import load_config
from scheduler.engine.events import Gone, Listed, Listing, NodesMeasured, Seen
from scheduler.model.kinds import POD
from tests import builders
from tests.builders import configuration, enabling, node
from tests.claim_builders import mounting, storage_class, volume, volume_claim
from tests.gang_builders import gang
from tests.support.rig import settings_of
from tests.support.usage import reading
from tests.support.watches import KINDS, parse

REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
PREEMPTED = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
TAINT = [{"key": "gpu", "effect": "NoSchedule"}]


def pod(name, cpu="1", **spec):
    return builders.pod(name, cpu, **{"schedulerName": "other", **spec})


class Scene:
    """The test plays the other scheduler."""

    def __init__(self, *objects, settings=None):
        self.found, self.now, self.pods = [], 0.0, {}
        self.shadow = Shadow(settings or settings_of(), self.found.append)
        self.see(*objects)
        self.wait(0)

    def see(self, *objects):
        for obj in objects:
            if obj["kind"] == "Pod":
                self.pods[obj["metadata"]["name"]] = obj
            self.shadow.handle(Seen(KINDS[obj["kind"]], parse(obj)), self.now)

    def update(self, name, part, **fields):
        changed = copy.deepcopy(self.pods[name])
        changed[part] = changed.get(part, {}) | fields
        self.see(changed)

    def bind(self, name, to):
        self.update(name, "spec", nodeName=to)

    def place(self, new, to):
        self.see(new)
        self.bind(new["metadata"]["name"], to)

    def refuse(self, name, nominated="", message=""):
        conditions = [REFUSED | {"message": message}]
        self.update(name, "status", conditions=conditions, nominatedNodeName=nominated)

    def evict(self, name):
        self.update(name, "status", conditions=[PREEMPTED])
        self.delete(name)

    def delete(self, name):
        self.shadow.handle(Gone(POD, parse(self.pods.pop(name))), self.now)

    def wait(self, seconds):
        self.now += seconds
        while self.shadow.step(self.now):
            pass
        assert self.shadow.take_actions() == []

    def verdicts(self):
        self.wait(WINDOW_SECONDS)
        return {f"{act} {verdict}": n for (act, verdict), n in self.shadow.verdicts.items() if n}

    def sentences(self):
        self.wait(WINDOW_SECONDS)
        return [each.sentence() for each in self.found]


def uneven(**options):
    return Scene(node("a"), node("b"), pod("old", nodeName="a"), **options)


@pytest.mark.parametrize("to", ["a", "b"])
def test_a_tie_is_no_disagreement(to):
    scene = Scene(node("a"), node("b"))
    scene.place(pod("web"), to)
    assert scene.verdicts() == {"bind agreed": 1}


def test_a_lower_ranked_node_is_reported_with_each_plugins_points():
    scene = uneven()
    scene.place(pod("web"), "a")
    assert scene.sentences() == [
        "other bound default/web to a; Berth would take b, which scores 25 more "
        "(NodeResourcesFit +13, NodeResourcesBalancedAllocation +12)"
    ]
    assert scene.verdicts() == {"bind disagreed": 1}


def test_a_pod_is_judged_by_the_profile_of_its_name_or_else_the_first():
    packing = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    profiles = [{"schedulerName": "first", "pluginConfig": [packing]}, {"schedulerName": "plain"}]
    profiles[0]["plugins"] = {"score": {"enabled": [{"name": "NodeResourcesFit", "weight": 9}]}}
    scene = uneven(settings=settings_of(configuration(profiles=profiles)))
    scene.place(pod("packed"), "a")
    scene.place(pod("spread", schedulerName="plain"), "b")
    assert scene.verdicts() == {"bind agreed": 2}


def test_every_filter_that_refuses_the_node_is_named():
    scene = Scene(node("a", cpu="1", taints=TAINT), node("b"))
    scene.place(pod("web", "2"), "a")
    (sentence,) = scene.sentences()
    assert "refuses that node (TaintToleration: node(s) had untolerated taint" in sentence
    assert sentence.endswith("; NodeResourcesFit: Insufficient cpu), and would take b")


def test_a_plugin_that_fails_is_reported():
    @dataclass(frozen=True)
    class Broken(NodePlugin):
        def check(self, key, node):
            raise ValueError("oops")

    scene = Scene(node("a"), settings=settings_of(enabling("Broken"), Broken))
    scene.place(pod("web"), "a")
    (sentence,) = scene.sentences()
    assert "Berth would leave it pending" in sentence
    assert "oops" in sentence


def test_pods_that_never_waited_are_not_judged():
    scene = uneven()
    scene.see(pod("static", nodeName="a"), pod("namesake"))
    scene.update("namesake", "metadata", uid="2")
    scene.delete("namesake")
    scene.see(pod("namesake", nodeName="a"))
    assert scene.verdicts() == {}


def test_binds_that_land_out_of_order_are_inconclusive():
    scene = Scene(node("a"), node("b", cpu="5"))
    scene.see(pod("first", "3"), pod("second"))
    scene.bind("second", "a")  # it knew that the first would be on b
    scene.wait(WINDOW_SECONDS / 2)
    scene.bind("first", "b")
    assert scene.verdicts() == {"bind inconclusive": 1, "bind agreed": 1}


def test_a_pod_that_came_later_excuses_nothing():
    scene = Scene(node("a"), node("b", cpu="5"))
    scene.place(pod("second"), "a")
    scene.place(pod("first", "3"), "b")
    assert scene.verdicts() == {"bind disagreed": 1, "bind agreed": 1}


@pytest.mark.parametrize(("was_waiting", "verdict"), [(True, "inconclusive"), (False, "disagreed")])
def test_a_deletion_excuses_only_a_choice_that_may_have_come_first(was_waiting, verdict):
    scene = Scene(node("a"), node("b"), pod("x", nodeName="a"), pod("y", "2", nodeName="b"))
    scene.see(*[pod("web")] * was_waiting)
    scene.delete("y")
    scene.place(pod("web"), "a")
    assert scene.verdicts() == {f"bind {verdict}": 1}


@pytest.mark.parametrize(
    ("others", "taints", "verdict"),
    [
        (MAX_RACERS, [], "disagreed"),
        (MAX_RACERS + 1, [], "inconclusive"),
        (MAX_RACERS + 1, TAINT, "disagreed"),
    ],
)
def test_in_a_burst_a_difference_stands_only_if_no_order_explains_it(others, taints, verdict):
    scene = Scene(node("a", taints=taints), node("b"), pod("old", "2", nodeName="a"))
    names = [f"small-{n}" for n in range(others)]
    scene.see(pod("web"), *(pod(name, "10m") for name in names))
    scene.bind("web", "a")
    for name in names:
        scene.bind(name, "b")
    assert scene.verdicts() == {f"bind {verdict}": 1, "bind agreed": others}


@pytest.mark.parametrize(("seconds", "verdict"), [(1, "inconclusive"), (3, "disagreed")])
def test_a_node_that_has_just_changed_may_not_have_been_seen(seconds, verdict):
    scene = Scene(node("a"), node("b"))
    scene.see(node("a", taints=TAINT))
    scene.wait(seconds)
    scene.place(pod("web"), "a")
    assert scene.verdicts() == {f"bind {verdict}": 1}


def test_a_change_that_reaches_the_shadow_late_is_allowed_for():
    scene = Scene(node("a"), node("b"), node("c"), pod("old", nodeName="a"))
    scene.place(pod("web", volumes=mounting("data")), "b")
    scene.see(storage_class(), volume("disk", "1Gi"), volume_claim("data"))
    assert scene.verdicts() == {"bind inconclusive": 1}


def test_room_may_be_kept_unseen_for_a_pod_whose_volume_is_being_made():
    scene = uneven()
    scene.see(pod("database", "3", volumes=mounting("data")))
    scene.wait(60)
    scene.place(pod("web"), "a")
    assert scene.verdicts() == {"bind inconclusive": 1}
    scene.refuse("database")
    scene.place(pod("next"), "a")
    assert scene.verdicts()["bind disagreed"] == 1


def test_a_pod_that_an_extender_wants_is_inconclusive():
    extender = {"urlPrefix": "http://127.0.0.1:1", "filterVerb": "f", "bindVerb": "b"}
    extender["managedResources"] = [{"name": "example.com/gpu", "ignoredByScheduler": True}]
    scene = uneven(settings=settings_of(configuration(extenders=[extender])))
    scene.place(pod("gpu", extra={"example.com/gpu": "1"}), "a")
    scene.place(pod("plain"), "a")
    assert scene.verdicts() == {"bind inconclusive": 1, "bind disagreed": 1}
    assert scene.shadow.settings.extenders == ()


def test_a_refusal_is_judged_once():
    scene = Scene(node("a"))
    scene.see(pod("large", "8"), pod("small"))
    for message in ("first", "second"):
        scene.refuse("large", message=message)
        scene.refuse("small", message=message)
    assert scene.sentences() == ["other found no node for default/small; Berth would take a"]
    assert scene.verdicts() == {"refusal agreed": 1, "refusal disagreed": 1}


def test_a_refusal_for_room_that_is_assumed_is_inconclusive():
    scene = Scene(node("a"))
    scene.see(pod("first", "3"), pod("second", "3"))
    scene.refuse("second")
    scene.bind("first", "a")
    assert scene.verdicts() == {"refusal inconclusive": 1, "bind agreed": 1}


def test_a_pod_that_was_refused_before_the_start_is_judged_once_its_backoff_is_over():
    waiting = [pod(name) | {"status": {"conditions": [REFUSED]}} for name in ("stuck", "retried")]
    scene = Scene(node("a"), *waiting)
    assert scene.shadow.next_timer() == BACKOFF_SECONDS
    scene.bind("retried", "a")
    scene.wait(BACKOFF_SECONDS)
    assert scene.sentences() == ["other found no node for default/stuck; Berth would take a"]
    assert scene.shadow.next_timer() is None


def full(*more):
    placed = [pod("low", "4", nodeName="a", priority=1), pod("mid", "4", nodeName="b", priority=5)]
    scene = Scene(node("a"), node("b"), *placed, *more)
    scene.see(pod("urgent", "2", priority=10))
    return scene


@pytest.mark.parametrize("evicts_first", [True, False])
def test_the_same_preemption_and_its_bind_agree(evicts_first):
    scene = full()
    steps = [lambda: scene.refuse("urgent", "a"), lambda: scene.evict("low")]
    for step in steps[::-1] if evicts_first else steps:
        step()
    scene.see(node("empty", cpu="1"))
    scene.bind("urgent", "a")
    assert scene.verdicts() == {"preemption agreed": 1, "bind agreed": 1}


@pytest.mark.parametrize("delay", [0, 1])
def test_another_preemptor_excuses_a_choice_only_if_it_was_waiting_too(delay):
    scene = full()
    rival = pod("rival", "4", priority=10)
    scene.see(*[rival] * (not delay))
    scene.refuse("urgent", "b")
    scene.evict("mid")
    scene.wait(delay)
    scene.see(rival)
    scene.refuse("rival", "a")
    assert len(scene.sentences()) == delay


@pytest.mark.parametrize("is_bound", [True, False])
def test_the_next_preemptors_victims_are_not_held_against_the_first(is_bound):
    placed = [pod(name, "2", nodeName="a", priority=at) for at, name in enumerate("xy")]
    scene = Scene(node("a"), *placed)
    for name, victim in (("first", "x"), ("second", "y")):
        scene.see(pod(name, "2", priority=10))
        scene.refuse(name, "a")
        scene.evict(victim)
        if is_bound:
            scene.bind(name, "a")
        scene.wait(0.1)
    assert scene.sentences() == []
    assert scene.verdicts()["preemption agreed"] == 1 + is_bound


def test_a_dearer_preemption_is_reported_but_not_its_bind():
    scene = full()
    scene.refuse("urgent", "b")
    scene.evict("mid")
    scene.wait(WINDOW_SECONDS)
    scene.delete("low")
    scene.bind("urgent", "b")
    assert scene.sentences() == [
        "other preempts default/mid on b for default/urgent; Berth would evict default/low on a"
    ]
    assert scene.verdicts() == {"preemption disagreed": 1, "bind agreed": 1}


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ({"cpu": "2", "priority": 1}, "agreed"),
        ({"cpu": "2", "priority": 2}, "disagreed"),
    ],
)
@pytest.mark.parametrize("names", ["xy", "yx"])
def test_victims_are_compared_by_importance_and_not_by_name(other, verdict, names):
    spared, victim = names
    placed = [pod(spared, "2", nodeName="a", priority=1), pod(victim, nodeName="a", **other)]
    scene = Scene(node("a"), *placed)
    scene.see(pod("urgent", "2", priority=10))
    scene.refuse("urgent", "a")
    scene.evict(victim)
    assert scene.verdicts() == {f"preemption {verdict}": 1}


def test_victims_that_depend_on_the_order_of_equals_are_inconclusive():
    sizes = {"x": "2", "y": "1", "z": "1"}
    scene = Scene(node("a"), *(pod(name, cpu, nodeName="a") for name, cpu in sizes.items()))
    scene.see(pod("urgent", "2", priority=10))
    scene.refuse("urgent", "a")
    scene.evict("x")
    assert scene.verdicts() == {"preemption inconclusive": 1}


def test_evicting_without_need_and_failing_to_evict_are_reported():
    needless = full(node("c"))
    needless.refuse("urgent", "a")
    assert needless.sentences()[0].endswith("Berth would take c without evicting")
    passive = full()
    passive.refuse("urgent")
    assert passive.sentences()[0].endswith("urgent; Berth would evict default/low on a")


def test_a_second_look_leaves_the_view_as_it_was():
    scene = uneven()
    scene.see(pod("x"), pod("y"))
    scene.bind("x", "a")
    scene.bind("y", "a")
    scene.delete("old")
    before = dict(scene.shadow.cluster.pods.row_of)
    assert scene.verdicts()
    assert scene.shadow.cluster.pods.row_of == before


def test_what_a_new_list_shows_is_inconclusive_and_what_it_lacks_is_forgotten():
    scene = uneven()
    scene.see(pod("web"), pod("deleted"))
    scene.shadow.handle(Listing(POD), scene.now)
    scene.see(scene.pods["old"])
    scene.bind("web", "a")
    scene.shadow.handle(Listed(POD), scene.now)
    assert scene.verdicts() == {"bind inconclusive": 1}
    scene.bind("deleted", "a")
    assert scene.verdicts() == {"bind inconclusive": 1}


def test_past_its_limits_it_gives_up_on_choices(monkeypatch):
    monkeypatch.setattr(engine, "MAX_OPEN_CASES", 2)
    monkeypatch.setattr(journal, "LENGTH", 2)
    scene = uneven()
    for name in "xyz":
        scene.place(pod(name, "100m"), "a")
    assert scene.shadow.verdicts.total() == 1
    assert scene.verdicts() == {"bind inconclusive": 3}


def test_what_is_done_for_a_gang_is_no_disagreement():
    scene = uneven()
    scene.see(*gang("job", 20, count=2, schedulerName="other"), pod("kept-out"))
    scene.refuse("job-0")
    scene.refuse("kept-out")
    scene.bind("job-1", "a")
    assert scene.verdicts() == {"refusal inconclusive": 2, "bind inconclusive": 1}


def test_a_member_on_a_node_that_it_may_not_use_is_a_disagreement():
    scene = Scene(node("a", taints=TAINT), node("b"))
    scene.place(*gang("job", 1, schedulerName="other"), "a")
    assert scene.verdicts() == {"bind disagreed": 1}


@pytest.mark.parametrize(
    ("measured_ago", "verdict"), [(None, "inconclusive"), (1, "inconclusive"), (10, "disagreed")]
)
def test_a_difference_over_load_needs_a_settled_reading(measured_ago, verdict):
    settings = load_config(None, preset="load").settings
    scene = Scene(node("a"), node("b"), pod("old", "2", nodeName="a"), settings=settings)
    scene.wait(60)
    if measured_ago is not None:
        readings = {"a": reading(3.9, at=scene.now), "b": reading(0, at=scene.now)}
        scene.shadow.handle(NodesMeasured(readings), scene.now)
        scene.wait(measured_ago)
    scene.place(pod("new"), "a")
    assert scene.verdicts() == {f"bind {verdict}": 1}
