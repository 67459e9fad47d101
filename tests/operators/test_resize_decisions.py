import random
from collections import Counter
from dataclasses import replace

import msgspec
import pytest

from scheduler.model.resize_record import Kill, Record
from scheduler.model.sizes import Size, as_resources
from scheduler.operators.resizing.deciding import Cause, Resize, decide
from scheduler.operators.resizing.skips import exclusion
from tests.support.pods_to_resize import (
    APPLY,
    DAY,
    DEFERRED,
    FAILED,
    MEMORY,
    MI,
    NOW,
    RESTORE,
    facts,
    limit_range,
    mebi,
    recorded,
    subject,
)


def test_no_decision_breaks_a_promise():
    causes = Counter(check_a_random_decision(seed) for seed in range(1500))
    assert min(causes[each] for each in (Cause.USE, Cause.OOM, Cause.RESTORE)) > 100


def check_a_random_decision(seed):
    rng = random.Random(seed)

    def amount():
        return rng.choice([40, 100, 101, 400, 1000, 4000, *rng.sample(range(1, 5000), 4)])

    def pair():
        return sorted((amount(), amount()))

    def shape():
        return rng.choice([pair(), [amount()] * 2, [amount(), 0]])

    cpu, memory = rng.choice([(shape(), shape())] * 2 + [([amount()] * 2, [amount()] * 2)])
    old, units = {"cpu": Size(*cpu), "memory": mebi(*memory)}, {"cpu": 1, "memory": MI}
    (least, most), percent = pair(), rng.randint(1, 100)
    policy = replace(
        rng.choice([APPLY, APPLY, RESTORE]),
        least={name: least * unit for name, unit in units.items()},
        most={name: most * unit for name, unit in units.items()},
        step_percent=percent,
    )
    killed = rng.choice([0, 0, NOW - 200])
    restarts = rng.choice([(), (), ("cpu",), ("memory",)])
    forged = {"cpu": Size(amount(), amount()), "memory": mebi(*shape())}
    record = Record("u", {"main": as_resources(forged)})
    use, may_lower = rng.choice([None, 10, amount()]), rng.random() < 0.7
    ratio = rng.choice([None, None, 4])
    given_facts = replace(
        facts(use=use, may_lower_memory_limit=may_lower),
        wanted={("main", "cpu"): Size(*pair()), MEMORY: mebi(*pair())},
        limit_ranges=limit_range(maxLimitRequestRatio={"memory": "4"}) if ratio else (),
    )
    pod = subject(old["memory"], cpu, killed=killed, restarts=restarts, record=record)
    outcome = decide(pod, policy, given_facts)
    if not isinstance(outcome, Resize):
        return None
    new = old | {resource: size for (_, resource), size in outcome.changes.items()}
    assert all(r == top for r, top in new.values()) == all(r == top for r, top in old.values())
    assert outcome.record.original == record.original
    assert may_lower or new["memory"].limit >= old["memory"].limit
    assert not ratio or new["memory"].limit <= ratio * new["memory"].request
    for (_, resource), size in outcome.changes.items():
        unit = units[resource]
        assert resource not in restarts
        assert size.request <= size.limit if old[resource].limit else not size.limit
        for before, after in zip(old[resource], size, strict=True):
            assert after <= max(before, most * unit)
            if after < before:
                assert use is not None
                assert after >= use * unit
                assert not (killed and resource == "memory")
            if outcome.cause is Cause.USE:
                assert after >= min(before, least * unit)
                is_guaranteed = all(r == top for r, top in old.values())
                least_step = 1000 if is_guaranteed and resource == "cpu" else unit
                assert abs(after - before) <= max(least_step, before * percent / 100)
    return outcome.cause


@pytest.mark.parametrize(
    ("old", "given_facts", "new"),
    [
        (mebi(400, 800), facts(mebi(100, 200)), mebi(300, 600)),
        (mebi(400, 800), facts(mebi(900, 2000), use=None), mebi(500, 1000)),
        (mebi(400, 0), facts(mebi(350, 500)), mebi(350, 0)),
        (mebi(400, 800), facts(mebi(100, 200), use=700), mebi(400, 771)),
        (mebi(400, 800), facts(mebi(100, 200), may_lower_memory_limit=False), mebi(300, 800)),
        (
            mebi(400, 800),
            facts(mebi(100, 200), limit_ranges=limit_range(min={"memory": "350Mi"})),
            mebi(350, 600),
        ),
        (mebi(400, 800), facts(mebi(390, 810)), None),
        (mebi(400, 800), facts(mebi(100, 200), read_at=NOW - 90), None),  # from before its start
        (mebi(400, 800), facts(mebi(100, 200), read_at=NOW, now=NOW + 600), None),
    ],
)
def test_a_step(old, given_facts, new):
    outcome = decide(subject(old), APPLY, given_facts)
    assert getattr(outcome, "changes", {}).get(MEMORY) == new


def test_steps_wait_for_the_interval_and_for_the_node():
    old, shrink = mebi(400, 800), facts(mebi(100, 200))
    assert decide(subject(old, record=recorded(old, resized_at=NOW - 59)), APPLY, shrink) is None
    assert decide(subject(old, record=recorded(old, resized_at=NOW - 61)), APPLY, shrink).changes
    assert decide(subject(old, actual=mebi(400, 900)), APPLY, shrink).reason == "ResizeInProgress"
    assert decide(subject(old, conditions=DEFERRED), APPLY, shrink).reason == "ResizePending"


def test_an_oom_kill_raises_once_and_is_remembered():
    old, raised, low = mebi(100, 200), mebi(100, 300), mebi(50, 60)
    just_resized = recorded(old, resized_at=NOW - 1)
    first = decide(subject(old, killed=NOW - 5, record=just_resized), APPLY, facts(use=None))
    assert (first.cause, first.changes) == (Cause.OOM, {MEMORY: raised})
    # As if the leader had died between its two writes.
    assert (
        decide(subject(old, killed=NOW - 5, record=first.record), APPLY, facts()).changes
        == first.changes
    )
    after = subject(raised, killed=NOW - 5, record=first.record)
    for policy in (APPLY, RESTORE):
        assert not isinstance(decide(after, policy, facts(low, now=NOW + 3600)), Resize)
    assert not isinstance(decide(after, APPLY, facts(low, now=NOW + 14 * DAY)), Resize)
    assert decide(after, APPLY, facts(low, now=NOW + 16 * DAY)).changes[MEMORY] == mebi(75, 225)


def test_no_bound_or_restore_lowers_a_memory_limit_below_the_peak():
    policy = replace(APPLY, most={"cpu": 1000, "memory": 2000 * MI}, step_percent=100)
    known = facts(mebi(500, 3600), peaks={"main": 3000 * MI})
    limit = decide(subject(mebi(500, 4000)), policy, known).changes[MEMORY].limit
    assert limit == pytest.approx(3300 * MI, abs=MI)
    skip = decide(subject(Size(500 * MI, limit)), policy, known)
    assert skip.reason == "PeakAboveMax"
    assert "peaks at 2.92Gi" in skip.message
    raised = subject(mebi(500, 4000), record=recorded(mebi(500, 1000)))
    assert decide(raised, RESTORE, known).changes[MEMORY] == mebi(500, 3000)


@pytest.mark.parametrize("policy", [APPLY, RESTORE])
def test_a_failed_shrink_is_taken_back_and_not_tried_again_for_an_hour(policy):
    old, shrink = mebi(400, 800), mebi(100, 200)
    stuck = subject(mebi(300, 600), actual=old, record=recorded(old), conditions=FAILED)
    back = decide(stuck, policy, facts(shrink))
    assert back.changes == {MEMORY: old}
    after = subject(old, record=back.record)
    assert not isinstance(decide(after, APPLY, facts(shrink, now=NOW + 3000)), Resize)
    assert decide(after, APPLY, facts(shrink, now=NOW + 4000)).changes


def test_a_rescue_replaces_a_deferred_raise():
    old = mebi(100, 200)
    waiting = {"actual": old, "killed": NOW - 5, "conditions": DEFERRED}
    rescue = decide(subject(mebi(125, 250), record=recorded(old), **waiting), APPLY, facts())
    assert (rescue.cause, rescue.changes) == (Cause.OOM, {MEMORY: mebi(100, 300)})
    again = decide(subject(mebi(100, 300), record=rescue.record, **waiting), APPLY, facts())
    assert again.reason == "ResizePending"


def test_whole_cores_move_by_whole_cores():
    wanted = replace(facts(), wanted={("main", "cpu"): Size(1000, 1000)})
    outcome = decide(subject(mebi(100, 100), (3000, 3000)), APPLY, wanted)
    assert outcome.changes == {("main", "cpu"): Size(2000, 2000)}


def test_a_forged_record_lifts_no_bound():
    huge = recorded(mebi(90_000, 90_000), oom_kills={"main": Kill(NOW, 2**50)})
    for policy in (APPLY, RESTORE):
        outcome = decide(subject(mebi(100, 200), record=huge), policy, facts())
        assert outcome.changes[MEMORY].limit == 8000 * MI
    copied = msgspec.structs.replace(huge, uid="another")
    assert decide(subject(mebi(100, 200), record=copied), RESTORE, facts()) is None


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        (subject(Size()), "BestEffort"),
        (subject(mebi(1, 2), resources={"limits": {"cpu": "1"}}), "PodLevelResources"),
        (subject(mebi(1, 2), record="{"), "UnreadableRecord"),
        (
            subject(mebi(1, 2), record='{"uid":"u","original":{"a":{"limits":{"cpu":"x"}}}}'),
            "UnreadableRecord",
        ),
    ],
)
def test_what_is_left_alone(pod, reason):
    assert exclusion(pod, None, []).reason == reason
