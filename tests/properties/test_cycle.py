"""The whole cycle in a storm of faults and changes; `promises` has the checks."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from scheduler.engine.actions import Bind, Evict, Fence, Patch, Report
from scheduler.engine.binding import Binding
from scheduler.engine.editing import Editing
from scheduler.engine.evictions import Evictions
from scheduler.engine.nominations import Nominations
from scheduler.engine.parking import Parking
from scheduler.engine.preparing import Preparing
from scheduler.engine.reporting import Reporting
from scheduler.framework.shards import Shards
from scheduler.plugins.dynamic_resources import DynamicResources
from scheduler.state.cluster import Cluster
from tests.properties.seeds import seeds
from tests.properties.storm import Storm, draws_claims


@pytest.mark.parametrize("seed", seeds(20))
def test_every_promise_holds(seed):
    Storm(seed).run()


def test_a_storm_brings_every_kind_of_write():
    sent = Counter(type(action) for seed in range(4) for action in Storm(seed).run().actions)
    assert min(sent[kind] for kind in (Bind, Evict, Fence, Patch, Report)) >= 5


def do_nothing(*_):
    pass


def give_up_at_once(binding, pending):
    binding._fail(pending, "timed out", binding.give_back(pending).binder)


def evict_at_once(nominations, pending):
    if nominations._evictions.awaits_nomination(pending):
        nominations._evictions.nomination_stored(pending)


def write_unseen(editing, edit, ended, submit=Editing.submit):
    shown = editing._view.cluster.get(edit.kind, edit.after.key)
    submit(editing, edit, ended)
    editing._view.set_object(edit.kind, edit.after.key, shown)


@pytest.mark.parametrize(
    ("owner", "method", "broken", "complaint"),
    [
        (Binding, "_fence", give_up_at_once, "is overfilled"),
        (Parking, "_rouse", do_nothing, "was left waiting"),
        (Reporting, "flush", do_nothing, "shows no true reason"),
        (Nominations, "store", evict_at_once, "no stored nomination"),
        (Nominations, "wake", do_nothing, "stale nomination"),
        (Evictions, "forget", do_nothing, "a leak"),
        (Cluster, "tidy", do_nothing, "a leak"),
    ],
)
def test_a_broken_engine_is_caught(monkeypatch, owner, method, broken, complaint):
    monkeypatch.setattr(owner, method, broken)
    # The quick storms, with no claims and no other writer. Few overfill a node; the first does.
    expect(complaint, range(88, 328, 4))


@pytest.mark.parametrize(
    ("owner", "method", "broken", "complaint"),
    [
        (Editing, "submit", write_unseen, "a volume is given twice"),
        (Editing, "submit", write_unseen, "a device is given twice"),
        (Preparing, "_is_waiting", do_nothing, "is bound before"),
        (DynamicResources, "wakes", do_nothing, "was left waiting"),
    ],
)
def test_a_broken_handling_of_claims_is_caught(monkeypatch, owner, method, broken, complaint):
    monkeypatch.setattr(owner, method, broken)
    expect(complaint, filter(draws_claims, range(60)))


def expect(complaint, among):
    for seed in among:
        try:
            Storm(seed).run()
        except Exception as error:
            if complaint in str(error):
                return
    pytest.fail(f"no storm complained: {complaint}")


def test_the_same_events_give_the_same_actions_whatever_the_hash_seed_or_shards(monkeypatch):
    monkeypatch.undo()  # the other processes do have the sweep
    script = "from tests.properties.storm import Storm; print(Storm(3).run().transcript())"
    transcripts = {
        subprocess.run(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
            check=True,
        ).stdout.strip()
        for hash_seed in ("1", "2")
    }
    assert transcripts == {Storm(3, shards=Shards(3, min_rows=2)).run().transcript()}
