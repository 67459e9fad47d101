import json
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import pytest

from scheduler.model.resize_policy import Mode, ResizePolicy
from scheduler.model.sizes import Size, as_resources
from scheduler.model.usage import Reading
from scheduler.operators.resizing.deciding import Cause, Facts, Resize, decide
from scheduler.operators.resizing.record import ANNOTATION, Kill, Record
from scheduler.operators.resizing.skips import exclusion
from scheduler.operators.resizing.subject import parse_subject

NOW, MI, DAY = 1_800_000_000, 2**20, 86_400
MEMORY = ("main", "memory")
BOUNDS = {"least": {}, "most": {"cpu": 8000, "memory": 8000 * MI}}
APPLY = ResizePolicy("a/p", "", "", 1, {}, mode=Mode.APPLY, step_percent=25, **BOUNDS)
RESTORE = replace(APPLY, mode=Mode.RESTORE)


def mebi(request, limit):
    return Size(request * MI, limit * MI)


def stamp(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def subject(memory, cpu=(0, 0), *, actual=None, killed=0, restarts=(), record=None, **more):
    resources = as_resources({"cpu": Size(*cpu), "memory": memory})
    rules = [{"resourceName": each, "restartPolicy": "RestartContainer"} for each in restarts]
    end = {"terminated": {"reason": "OOMKilled", "finishedAt": stamp(killed)}}
    status = {
        "name": "main",
        "state": {"running": {"startedAt": stamp(NOW - 100)}},
        "lastState": end if killed else {},
        "resources": as_resources({"cpu": Size(*cpu), "memory": actual or memory}),
    }
    text = record if isinstance(record, str) else msgspec.json.encode(record).decode()
    conditions = [each | {"status": "True"} for each in more.pop("conditions", ())]
    body = {
        "metadata": {"name": "p", "uid": "u", "annotations": {ANNOTATION: text} if record else {}},
        "spec": {"containers": [{"name": "main", "resources": resources, "resizePolicy": rules}]}
        | more,
        "status": {"phase": "Running", "containerStatuses": [status], "conditions": conditions},
    }
    return parse_subject(json.dumps(body).encode())


def facts(wanted=None, use=10, now=NOW, read_at=None, **more):
    readings = {} if use is None else {"main": Reading(read_at or now, 15, use, use * MI)}
    return Facts(now, {MEMORY: wanted} if wanted else {}, readings, **more)


def recorded(original, **fields):
    return Record("u", {"main": as_resources({"memory": original})}, **fields)


def limit_range(**item):
    return [{"metadata": {"name": "r"}, "spec": {"limits": [{"type": "Container"} | item]}}]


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
                assert abs(after - before) <= max(unit, before * percent / 100)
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
    deferred = [{"type": "PodResizePending", "reason": "Deferred"}]
    assert decide(subject(old, conditions=deferred), APPLY, shrink).reason == "ResizePending"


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
    assert decide(after, APPLY, facts(low, now=NOW + 2 * DAY)).changes[MEMORY] == mebi(75, 300)
    assert decide(after, APPLY, facts(low, now=NOW + 16 * DAY)).changes[MEMORY] == mebi(75, 225)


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
