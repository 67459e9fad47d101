import numpy as np
import pytest

from benchmarks.rightsizing import SEEDS, trial
from benchmarks.rightsizing_weeks import MIXES


@pytest.mark.parametrize("mix", ["unlike", "leaky"])
def test_recommendations_reserve_less_than_one_p99_and_are_exceeded_no_more_often(mix):
    trials = [trial(MIXES[mix], seed) for seed in SEEDS]
    assert np.mean([each.saved for each in trials]) >= 0.3
    assert np.mean([ours.samples_over - baseline.samples_over for ours, baseline in trials]) <= 0
    assert np.mean([ours.workloads_over - base.workloads_over for ours, base in trials]) <= 0


def test_the_study_depends_only_on_its_seed():
    assert trial(MIXES["similar"], seed=1) == trial(MIXES["similar"], seed=1)
