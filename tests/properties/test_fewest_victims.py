"""FewestVictims against a brute force, and against upstream's choice."""

import pytest

from tests.properties.preemptions import compare
from tests.properties.seeds import seeds


@pytest.mark.parametrize("seed", seeds(80))
def test_small_cases_equal_the_brute_force(seed):
    outcome = compare(seed, most_pods=7)
    assert outcome.is_optimal and outcome.makes_room
    assert not outcome.ranks_worse and not outcome.harms_more


@pytest.mark.parametrize("seed", seeds(10))
def test_large_cases_are_no_worse_than_upstreams(seed):
    outcome = compare(seed, most_pods=40)
    assert outcome.makes_room
    assert not outcome.ranks_worse and not outcome.harms_more


def test_the_cases_leave_something_to_save():
    outcomes = [compare(seed, most_pods=7) for seed in range(20)]
    assert sum(each.victims < each.upstreams_victims for each in outcomes) >= 2
