from dataclasses import dataclass

from scheduler.framework.plugin import Plugin


@dataclass(frozen=True)
class TenantPools(Plugin[None]):
    """Not written yet."""


@dataclass(frozen=True)
class PodCaps(Plugin[None]):
    """Not written yet."""


@dataclass(frozen=True)
class FreeResources(Plugin[None]):
    """Not written yet."""
