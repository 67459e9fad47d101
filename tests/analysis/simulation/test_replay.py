"""Traces, what is measured of them, and the bounds on work."""

from dataclasses import replace

import pytest

from scheduler import Plugin
from scheduler.analysis.simulation.run import MAX_ERRORS, MAX_PREEMPTIONS
from scheduler.analysis.simulation.summary import POINTS
from tests.builders import ZONE, anti_affinity, enabling, node, pod, priority_class
from tests.support.rig import Tap, settings_of
from tests.support.simulation import evicted, pending, placed, rehearse, replica, usage

HEADER = "name,arrival,duration,cpu,priority\n"
GPU = "nvidia.com/gpu"


def times(result):
    return [(each.pod[8:], each.arrived, each.started, each.ended) for each in result.placements]


def tapped():
    settings, tap = settings_of(), Tap()
    profiles = tuple(replace(each, filters=(tap, *each.filters)) for each in settings.profiles)
    return replace(settings, profiles=profiles), tap.tried


def test_a_pod_waits_for_room_and_then_runs_for_its_duration():
    result = rehearse(node("a"), trace=HEADER + "a,0,100,3\nb,40,50,2\nc,150,50,4")
    assert times(result) == [("a", 0, 0, 100), ("b", 40, 100, 150), ("c", 150, 150, 200)]
    cpu = usage(result)
    assert (cpu.peak, cpu.mean, cpu.final) == (1, 0.75, 0)
    assert (result.waits.median, result.waits.p95, result.waits.max) == (0, 60, 60)
    assert (result.seconds, result.nodes.used, result.nodes.used_at_peak) == (200, 0, 1)
    assert result.timeline.shares["cpu"] == [0.75] * 100 + [0.5] * 50 + [1] * 50
    assert result.timeline.pending == [0] * 40 + [1] * 60 + [0] * 100


def test_pods_that_never_start_count_in_the_ranks():
    result = rehearse(node("a"), trace=HEADER + "a,0,10,4\nb,0,,4\nc,0,,4")
    waits = result.waits
    assert (waits.pods, waits.never_started) == (3, 1)
    assert (waits.median, waits.p95, waits.max) == (10, None, 10)


def test_a_victim_starts_again_and_runs_in_full():
    result = rehearse(node("a"), trace=HEADER + "low,0,100,4,0\nhigh,10,20,4,5")
    assert times(result) == [("low", 0, 0, 40), ("high", 10, 40, 60), ("low", 40, 60, 160)]
    assert (evicted(result), result.ok) == ([("low", "preempted", False)], True)


def test_a_victim_that_finishes_within_its_grace_period_is_done():
    result = rehearse(node("a"), trace=HEADER + "low,0,25,4,0\nhigh,10,20,4,5")
    assert times(result) == [("low", 0, 0, 25), ("high", 10, 25, 45)]


def test_pods_without_times_come_one_by_one():
    result = rehearse(node("a"), trace="name,cpu\nfirst,1\nlarge,4\nlast,3")
    assert (list(placed(result)), pending(result)) == (["first", "last"], ["large"])
    assert (usage(result).mean, result.timeline.is_timed) == (1, False)


def test_what_is_free_beside_a_resource_that_ran_out_is_stranded():
    nodes = [node(name, extra={GPU: "4"}) for name in "ab"]
    rows = "x,4,1,10,kubernetes.io/hostname=a\ny,1,1,10\nz,1,1,10"
    result = rehearse(*nodes, node("plain"), trace=f"name,cpu,gpu,duration,node selector\n{rows}")
    gpus = usage(result, GPU)
    assert (gpus.stranded_at_peak, gpus.stranded, gpus.peak) == (3, 0, 0.375)
    assert usage(result).stranded_at_peak == 0  # the plain node is not meant for those pods


def test_the_seed_breaks_ties():
    nodes, trace = [node(f"n{n}") for n in range(20)], "cpu\n" + "1\n" * 10
    first, again, other = (placed(rehearse(*nodes, trace=trace, seed=n)) for n in (1, 1, 2))
    assert first == again != other


def test_years_of_waiting_cost_no_attempts():
    settings, tried = tapped()
    rows = "".join(f"p{n},{n * 10}d,1h,1\n" for n in range(100))
    result = rehearse(node("a"), trace=f"{HEADER}huge,0,1,9\n{rows}", settings=settings)
    assert tried.count("default/huge") == 2  # the second is for its reason
    assert len(result.timeline.pending) == POINTS


def test_attempts_grow_in_step_with_an_overloaded_trace():
    settings, tried = tapped()
    rows = "".join(f"p{n},{n},1h,{1 + n % 4}\n" for n in range(600))
    result = rehearse(node("a"), node("b"), trace=HEADER + rows, settings=settings)
    assert max(result.timeline.pending) > 500
    assert result.ok
    assert len(tried) < 3 * 600


def test_a_pod_whose_plugin_always_fails_is_given_up():
    calls = []

    class Broken(Plugin):
        def key(self, pod, cluster, now):
            calls.append(pod.name)
            raise ValueError("no luck")

        def filter(self, key, rows):
            return ()

    settings = settings_of(enabling("Broken"), Broken)
    result = rehearse(node("a"), trace=HEADER + "a,0,1,1\nb,100d,1,1", settings=settings)
    assert calls.count("a") == MAX_ERRORS
    assert pending(result) == ["a", "b"]
    assert "ValueError: no luck" in result.pending[0].reason


@pytest.mark.parametrize("grace", [0, 30])
def test_an_endless_round_of_preemptions_is_ended(grace):
    """Each victim comes back on the other node of the zone, where it is in the way again."""
    nodes = [node(name, labels={ZONE: "x"}) for name in "ab"]
    web = replica("web-a", "a", terminationGracePeriodSeconds=grace)
    urgent = pod("urgent", priorityClassName="high", affinity=anti_affinity({"app": "web"}, ZONE))
    result = rehearse(*nodes, web, apply=[priority_class("high", 10), urgent])
    assert len(result.evictions) == MAX_PREEMPTIONS
    assert pending(result) == ["urgent"]
    assert "its victims keep coming back" in result.pending[0].reason
