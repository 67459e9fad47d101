from dataclasses import dataclass

from scheduler.framework.plugin import Plugin


@dataclass(frozen=True)
class MaxPerNode(Plugin[None]):
    """Not written yet."""
