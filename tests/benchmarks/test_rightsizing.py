import pytest

from benchmarks.rightsizing import trial
from benchmarks.rightsizing_weeks import MIXES


@pytest.mark.parametrize("mix", ["unlike", "leaky"])
def test_recommendations_reserve_less_than_one_p99_and_are_exceeded_no_more_often(mix):
    found = trial(MIXES[mix], seed=0)
    assert found.saved >= 0.3
    assert found.ours.samples_over <= found.baseline.samples_over
    assert found.ours.workloads_over <= found.baseline.workloads_over


def test_the_study_depends_only_on_its_seed():
    assert trial(MIXES["similar"], seed=1) == trial(MIXES["similar"], seed=1)
