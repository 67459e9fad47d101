from dataclasses import dataclass

from scheduler.framework.plugin import Plugin


@dataclass(frozen=True)
class StrandedResources(Plugin[None]):
    """Not written yet."""
