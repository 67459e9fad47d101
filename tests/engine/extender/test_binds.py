import random
from collections import Counter

import pytest

from scheduler.engine.actions import Bind, Fence
from scheduler.engine.events import Refused, Unsure
from tests.builders import enabling, node, pod
from tests.support.extender_rig import ExtenderRig

RED = {"team": "red"}


@pytest.fixture
def rig():
    return ExtenderRig(node("a"), node("b"), pod("one", labels=RED), pod("two", labels=RED))


def test_a_bind_is_checked_against_those_still_under_way(rig):
    assert rig.passing("one", "a") == rig.passing("two", "a") == ["a"]
    rig.stalls = lambda write: True
    first = rig.bind("one", "a")
    assert rig.bind("two", "a") == ["the pod no longer fits on a: node(s) were at the team's limit"]
    assert (first, rig.passing("two", "a", "b"), rig.passing("one", "a")) == ([], ["b"], ["a"])
    rig.answer(rig.unanswered[0])
    assert (first, rig.node_of("one")) == ([""], "a")
    assert [type(each) for each in rig.actions] == [Bind]


def test_a_refused_bind_gives_its_place_back(rig):
    rig.answer_to = lambda write: Refused(write, 403, "policy says no")
    assert rig.bind("one", "a") == ["policy says no"]
    assert rig.passing("two", "a") == ["a"]


def test_a_bind_in_doubt_keeps_its_place_until_it_is_fenced(rig):
    rig.answer_to = lambda write: Unsure(write, "timed out")
    answers = rig.bind("one", "a")
    rig.wait(60)
    assert answers == ["the bind's outcome is not known yet; Berth keeps the room until it is"]
    assert rig.passing("two", "a") == []
    rig.answer_to = rig.server.perform
    rig.wait(60)
    assert rig.server.perform(rig.sent(Bind)[0]).code == 409
    assert rig.bind("two", "a") == [""]


def test_a_pod_that_changed_meanwhile_is_checked_and_sent_again(rig):
    answers = rig.ask_to_bind("one", "a")
    rig.step()
    rig.server.patch(rig.pod("one"), {"metadata": {"labels": {"more": "labels"}}})
    rig.settle()
    assert (answers, rig.names(Bind), rig.names(Fence)) == ([""], ["one", "one"], [])


def test_it_waits_for_the_watch_to_show_the_pod_and_the_node(rig):
    rig.server.create(pod("late"))
    answers = rig.ask_to_bind("late", "c")
    rig.step()
    rig.settle()
    assert answers == []
    rig.add(node("c"))
    assert (answers, rig.node_of("late")) == ([""], "c")


@pytest.mark.parametrize(
    ("target", "uid", "message"),
    [("nowhere", None, "has not seen the node nowhere"), ("a", "namesake", "UID namesake")],
)
def test_what_never_shows_is_never_bound(rig, target, uid, message):
    answers = rig.bind("one", target, uid)
    rig.wait(2)
    assert message in answers[0]
    rig.add(node("nowhere"))
    assert rig.actions == []


def test_asking_again_and_a_pod_that_goes(rig):
    assert rig.bind("one", "a") == rig.bind("one", "a") == [""]
    assert rig.bind("one", "b") == ["the pod is already bound to a"]
    earlier, later = rig.bind("two", "nowhere"), rig.bind("two", "elsewhere")
    rig.delete(rig.pod("two"))
    assert "a later request" in earlier[0]
    assert later == ["the pod default/two is gone, or is being deleted"]


@pytest.mark.parametrize("seed", range(30))
def test_no_order_of_lost_late_and_repeated_binds_passes_the_limit(seed):
    dice, names = random.Random(seed), [f"p{n}" for n in range(12)]
    pods = (pod(name, "0", labels=RED) for name in names)
    rig = ExtenderRig(*map(node, "abc"), *pods, config=enabling("TeamCap", limit=2))
    asked, late = [], []
    for _ in range(400):
        move, name = dice.random(), dice.choice(names)
        if move < 0.25:
            asked.append((name, host := dice.choice("abc"), rig.ask_to_bind(name, host)))
        elif move < 0.45 and rig.unanswered:
            write = dice.choice(rig.unanswered)
            if is_lost := dice.random() < 0.5:
                late.append(write)
            rig.answer(write, Unsure(write, "lost") if is_lost else None)
        elif move < 0.5 and late:
            rig.server.perform(late.pop(dice.randrange(len(late))))
        elif move < 0.55:
            rig.server.patch_status(rig.pod(name), {"message": str(move)})
        elif move < 0.7:
            rig.catch_up()
        else:
            rig.now += dice.random()
            rig.step()
        assert max(Counter(filter(None, map(rig.node_of, names))).values(), default=0) <= 2
    rig.wait(60)
    assert all(len(answers) == 1 for *_, answers in asked)
    assert all(rig.node_of(name) == host for name, host, answers in asked if answers == [""])
    assert rig.engine.binds_are_settled
    assert set(rig.engine.cluster.pods.by_key) == {f"default/{n}" for n in names if rig.node_of(n)}
    assert rig.engine.cluster.pods.by_key
