"""Evicting pods of lower priority to make room."""

from scheduler.plugins.preemption.fewest import FewestVictims
from scheduler.plugins.preemption.plugin import DefaultPreemption

__all__ = ["DefaultPreemption", "FewestVictims"]
