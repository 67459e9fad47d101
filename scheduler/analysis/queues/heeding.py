"""Which schedulers go by the queues, for those who only look on."""

from collections.abc import Iterable
from dataclasses import replace

from scheduler.engine.engine import Engine
from scheduler.framework.profile import Profile
from scheduler.framework.queues.contracts import Sharing
from scheduler.model.pod import Pod
from scheduler.state.queues.shares import Shares

_NAMES_SHOWN = 5


def without_queues(profile: Profile) -> Profile:
    return replace(profile, filters=tuple(p for p in profile.filters if not isinstance(p, Sharing)))


def heed_for_any_name(engine: Engine) -> None:
    """For an engine whose first profile stands in for the schedulers that it has none for."""
    deciders, first = engine.deciders, next(iter(engine.deciders.values()))
    engine.cluster.shares.manages = lambda name: deciders.get(name, first).heeds_queues


def on_ignored_queues(shares: Shares, pods: Iterable[Pod]) -> list[str]:
    """A sentence, if any of them has a queue of which its scheduler takes no notice."""
    scheduler_names = {
        pod.scheduler_name
        for pod in (pods if shares.is_active else ())
        if not (lodging := shares.lodging(pod)).is_managed and (lodging.share or lodging.mistake)
    }
    names = " or ".join(f'"{name}"' for name in sorted(scheduler_names)[:_NAMES_SHOWN])
    return [
        f"No queue holds or protects the pods of {names}: only a scheduler that is known to be "
        "Berth, with the plugin Queues, goes by queues. With --preset default, all are judged so."
    ] * bool(names)
