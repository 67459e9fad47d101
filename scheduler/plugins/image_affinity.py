from dataclasses import dataclass

from scheduler.framework.plugin import Plugin


@dataclass(frozen=True)
class ImageAffinity(Plugin[None]):
    """Not written yet."""
