"""One rule in every form that a user can write it, under random changes."""

import random

import pytest
from team_cap import TeamCap

from benchmarks.team_loop import TeamCap as Loop
from scheduler import Plugin, Reads, Reason
from scheduler.testing import Harness, node, pod

LIMIT = 2


class CachedColumns(Plugin):
    reads = Reads.PODS
    key = TeamCap.key

    def filter(self, key, rows):
        full = Reason("node(s) were at the team's limit", evicting_helps=True)
        yield full, rows.count({"team": key}) >= LIMIT


class FreshColumns(CachedColumns):
    reads = Reads.CLUSTER


@pytest.mark.parametrize("seed", range(10))
def test_plain_and_columnar_forms_decide_alike_and_keep_the_limit(seed):
    dice = random.Random(seed)
    harnesses = [
        Harness(each) for each in (TeamCap(LIMIT), Loop(LIMIT), CachedColumns(), FreshColumns())
    ]
    placed, evictions = {}, 0
    for step in range(150):
        host, team = node(f"n{dice.randrange(12)}"), dice.choice("xy")
        if dice.random() < 0.15:
            change = dice.choice([Harness.add, Harness.add, Harness.remove])
            for harness in harnesses:
                change(harness, host)
            continue
        new = pod(f"p{step}", cpu="500m", labels={"team": team}, priority=dice.randrange(3))
        outcome, *others = (harness.schedule(new) for harness in harnesses)
        assert others == [outcome] * 3
        evictions += len([placed.pop(victim) for victim in outcome.victims])
        if outcome.node:
            placed[f"p{step}"] = outcome.node, team
            assert list(placed.values()).count((outcome.node, team)) <= LIMIT
    assert evictions
