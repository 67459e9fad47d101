"""Where small gangs of mixed members go, against a brute force."""

import pytest

from tests.builders import node
from tests.gang_builders import RACK, member
from tests.generate.dice import Dice
from tests.properties.seeds import seeds
from tests.support.gangs import bound
from tests.support.rig import Rig

_CASES_PER_SEED = 10


def packs(asks, rooms):
    """Both are lists of CPUs and memory."""
    if not asks:
        return True
    (cpu, memory), *rest = asks
    return any(
        packs(rest, [*rooms[:at], (cpus - cpu, memories - memory), *rooms[at + 1 :]])
        for at, (cpus, memories) in enumerate(rooms)
        if cpu <= cpus and memory <= memories and rooms[at] not in rooms[:at]
    )


def draw(dice):
    shapes = dice.several(lambda d: (d.randint(1, 4), d.randint(1, 4)), 1, 4)
    rooms = {r: dice.several(lambda d: (d.randint(2, 8), d.randint(2, 8)), 1, 3) for r in "abc"}
    return dice.several(lambda d: d.choice(shapes), 2, 7), rooms


def racks_used(asks, rooms, **says):
    nodes = [
        node(f"{rack}{n}", str(cpu), f"{memory}Gi", labels={RACK: rack})
        for rack in rooms
        for n, (cpu, memory) in enumerate(rooms[rack])
    ]
    members = [
        member(f"m{n}", "g", len(asks), str(cpu), extra={"memory": f"{memory}Gi"}, says=says)
        for n, (cpu, memory) in enumerate(asks)
    ]
    placed = bound(Rig(*nodes, *members))
    assert len(placed) in (0, len(asks))
    return {host[0] for host in placed.values()}


def copies(asks, rooms):
    """How roomy a rack is: the copies of each kind of member that it could take."""
    return sum(min(cpus // cpu, mems // mem) for cpu, mem in set(asks) for cpus, mems in rooms)


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize("wish", ["required_topology", "preferred_topology"])
def test_a_gang_that_fits_one_rack_gets_the_tightest(seed, wish):
    dice = Dice(seed)
    for _ in range(_CASES_PER_SEED):
        asks, rooms = draw(dice)
        used = racks_used(asks, rooms, **{wish: RACK})
        if able := {rack: copies(asks, each) for rack, each in rooms.items() if packs(asks, each)}:
            assert [able.get(rack) for rack in used] == [min(able.values())], (asks, rooms)
        else:
            everywhere = [room for each in rooms.values() for room in each]
            starts = wish == "preferred_topology" and packs(asks, everywhere)
            assert bool(used) == starts, (asks, rooms)


@pytest.mark.parametrize("seed", seeds(6))
def test_a_small_gang_starts_whenever_it_can_be_packed(seed):
    dice = Dice(seed)
    for _ in range(_CASES_PER_SEED):
        asks, _ = draw(dice)
        rooms = [(0, 0)] * dice.randint(2, 4)
        for cpu, memory in asks:  # rooms that just do, of which one may then shrink
            at = dice.randrange(len(rooms))
            rooms[at] = rooms[at][0] + cpu, rooms[at][1] + memory
        rooms[0] = max(0, rooms[0][0] - dice.chance(0.3)), rooms[0][1]
        rooms[1] = rooms[1][0] + dice.chance(0.3), rooms[1][1]
        assert bool(racks_used(asks, {"a": rooms})) == packs(asks, rooms), (asks, rooms)
