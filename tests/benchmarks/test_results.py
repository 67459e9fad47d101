"""Saved results, their verdicts and their plot."""

from xml.etree import ElementTree

import pytest

from benchmarks.contestants import BERTH, CEILING, CONTESTANTS, UPSTREAM
from benchmarks.full import Start
from benchmarks.meter import Moment
from benchmarks.mixed import Outcome
from benchmarks.plot import plot
from benchmarks.race import Result
from benchmarks.results import Results, read_results
from benchmarks.series import turns
from benchmarks.standings import standings
from benchmarks.targets import verdicts
from scheduler.model.errors import BerthError


def runs(*rates, cpu=1.0, peak=100):
    moment = Moment(1.0, cpu)
    return [Result(rate, moment, moment, moment, 0, peak, [], 1) for rate in rates]


def met(results):
    return {(each.work, each.figure): each.is_met for each in verdicts(results)}


@pytest.mark.parametrize(
    ("name", "berth", "ceiling", "is_met"),
    [
        ("basic", 300, 1000, True),
        ("basic", 299, 1000, False),
        ("basic", 200, 250, True),
        ("anti", 699, 700, False),
        ("anti", 700, 1000, True),
        ("preempt", 199, 250, False),
    ],
)
def test_speed_is_judged_on_medians(name, berth, ceiling, is_met):
    raced = {BERTH: runs(1, berth, 9999), UPSTREAM: runs(100), CEILING: runs(ceiling)}
    assert met(Results(200, {name: raced}))[name, "pods/s"] is is_met


def test_saved_parts_are_merged_and_judged(tmp_path):
    raced = {BERTH: runs(300, cpu=2.1), UPSTREAM: runs(100, cpu=10.0)}
    mixed = {
        BERTH: [Outcome(250, 0.01, 0.2, 0.001, 100, ["a node is full"])],
        UPSTREAM: [Outcome(100, 0.001, 0.3, 0.01, 99, [])],
    }
    full = {"full": {BERTH: [Start(Moment(9, 1), 1, 1)], UPSTREAM: [Start(Moment(8, 2), 1, 2)]}}
    Results(200, {"basic": {BERTH: runs(1)}}, mixed).save(tmp_path / "a")
    Results(200, {"basic": raced}, full=full).save(tmp_path / "b")
    results = read_results([tmp_path / "a", tmp_path / "b"])
    assert results == Results(200, {"basic": raced}, mixed, full)
    assert [key for key, is_met in met(results).items() if not is_met] == [
        ("basic", "CPU"),
        ("mixed", "pods/s"),
        ("mixed", "memory"),
        ("full", "first bind"),
    ]
    assert list(standings(results))[-1] == "mixed, berth: 1 wrong, such as: a node is full"


@pytest.mark.parametrize(("text", "problem"), [("[", "not what --save"), ('{"size":1}', "size 1")])
def test_a_file_that_does_not_belong_is_named(tmp_path, text, problem):
    Results(200).save(tmp_path / "a")
    (tmp_path / "b").write_text(text)
    with pytest.raises(BerthError, match=problem):
        read_results([tmp_path / "a", tmp_path / "b"])


def test_each_contestant_has_each_place_in_a_round():
    order = turns(CONTESTANTS, 3)
    assert [set(order[place::3]) for place in range(3)] == [set(CONTESTANTS)] * 3


def test_bars_are_as_long_as_their_rates():
    picture = ElementTree.fromstring(plot({"a<b": {UPSTREAM: 250, BERTH: 1000}}))
    *_, short, long = (float(each.get("width")) for each in picture.findall("{*}rect"))
    assert long == 4 * short
    assert {"a<b", "250", "1,000"} <= {each.text for each in picture.findall("{*}text")}
