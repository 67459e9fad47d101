from dataclasses import dataclass

from scheduler.framework.plugin import Plugin


@dataclass(frozen=True)
class PriorityMix(Plugin[None]):
    """Not written yet."""
