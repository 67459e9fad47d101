"""Evicting pods of lower priority to make room."""

from scheduler.plugins.default_preemption.plugin import DefaultPreemption

__all__ = ["DefaultPreemption"]
