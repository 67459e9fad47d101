"""The study of locality, at a small size."""

from statistics import mean

from benchmarks import locality


def test_a_hint_raises_locality_and_a_delay_raises_it_further_for_a_short_wait():
    study = locality.Study(nodes=24, seconds=150)
    stream = list(locality.tasks(study, 0.8, seed=0))
    blind, at_once, delayed = (locality.run(study, stream, wait) for wait in (None, 0, 3))
    assert blind.on_node < at_once.on_node < delayed.on_node
    assert mean(at_once.waits) < mean(delayed.waits) < mean(at_once.waits) + 6
