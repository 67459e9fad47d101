from dataclasses import dataclass

from scheduler.plugins.preemption.plugin import DefaultPreemption


@dataclass(frozen=True)
class FewestVictims(DefaultPreemption):
    """Not written yet."""
