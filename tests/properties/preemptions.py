"""One random preemption, put to DefaultPreemption, FewestVictims and a brute force."""

from dataclasses import dataclass

from scheduler.engine.engine import Engine
from tests.builders import configuration, enabling
from tests.generate import preemptions
from tests.generate.dice import Dice
from tests.reference.attempt import Attempt
from tests.reference.fewest_victims import Judge
from tests.reference.profile import Profile
from tests.support.rig import settings_of
from tests.support.store import Store
from tests.support.watches import Watches, parse

MAX_BRUTE_FORCED = 12  # evictable pods on one node
_SETTINGS = settings_of(None), settings_of(enabling("FewestVictims"))


@dataclass(frozen=True)
class Outcome:
    upstreams_victims: int  # 0 if it finds none
    victims: int
    is_optimal: bool | None  # None if the case is too large to tell
    ranks_worse: bool
    harms_more: bool
    makes_room: bool


def compare(seed, most_pods):
    """Draws until some eviction is needed and either plugin, or the brute force, finds one."""
    dice = Dice(seed)
    while True:
        if outcome := _compare(dice, most_pods):
            return outcome


def _compare(dice, most_pods):
    store = Store()
    objects, chosen = preemptions.crowded_cluster(dice, most_pods)
    for each in objects:
        store.create(each)
    pod = preemptions.preemptor(dice, most_pods)
    previews = [_preview(settings, store, pod, chosen) for settings in _SETTINGS]
    if previews[0].node:
        return None
    profile = Profile(configuration(), "berth")
    judge = Judge(Attempt(store.cluster, profile, pod), chosen)
    theirs, ours = (
        [store.cluster.get("Pod", victim.key) for victim in each.plan.victims] if each.plan else []
        for each in previews
    )
    is_small = max(map(len, judge.lower.values())) <= MAX_BRUTE_FORCED
    best = judge.best_rank(theirs) if is_small else None
    if not (theirs or ours or best):
        return None
    rank = judge.rank(ours) if ours else None
    return Outcome(
        len(theirs),
        len(ours),
        is_optimal=rank == best if is_small else None,
        ranks_worse=bool(theirs) and (rank is None or rank > judge.rank(theirs)),
        harms_more=bool(theirs) and judge.harms_more(ours, theirs),
        makes_room=bool(ours) and judge.makes_room(previews[1].plan.node, ours),
    )


def _preview(settings, store, pod, chosen):
    engine = Engine(settings)
    for backlog in Watches(store, engine.kinds).poll():
        for event in backlog:
            engine.handle(event, 0)
    engine.cluster.evicting.update(chosen)
    return engine.preview(parse(pod), 0)
