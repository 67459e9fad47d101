from dataclasses import dataclass

from scheduler.framework.plugin import Plugin


@dataclass(frozen=True)
class Expression(Plugin[None]):
    """Not written yet."""
