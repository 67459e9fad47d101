import pytest

from scheduler.state.trial import Trial
from tests.builders import node, pod
from tests.support.objects import running
from tests.support.rig import Rig
from tests.support.watches import parse


@pytest.fixture
def cluster():
    return Rig(node("a"), running("old", "a", "1")).engine.cluster


def used(cluster):
    return set(cluster.pods.by_key), cluster.requested.columns["cpu"][cluster.nodes.row_of["a"]]


def test_nested_trials_each_undo_their_own_steps(cluster):
    with Trial(cluster) as outer:
        outer.place(parse(pod("new", "2")), cluster.nodes.row_of["a"])
        with Trial(cluster) as inner:
            inner.remove("default/new")
            inner.remove("default/old")
            assert used(cluster) == (set(), 0)
        assert used(cluster) == ({"default/old", "default/new"}, 3000)
    assert used(cluster) == ({"default/old"}, 1000)


def test_an_error_undoes_the_trial(cluster):
    with pytest.raises(KeyError), Trial(cluster) as trial:
        trial.remove("default/old")
        trial.remove("default/absent")
    assert used(cluster) == ({"default/old"}, 1000)


def test_undoing_is_logged_as_a_further_change(cluster):
    with Trial(cluster) as trial:
        trial.remove("default/old")
        during = cluster.log.position
    assert cluster.log.since(during, limit=9) == [cluster.nodes.row_of["a"]]
