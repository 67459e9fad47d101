"""Tests a plugin with no cluster, through the engine that runs it in production."""

from scheduler.framework.guard.calls import PluginError
from scheduler.testing.freshness import StaleCacheError
from scheduler.testing.harness import Harness, Outcome
from scheduler.testing.objects import node, pod

__all__ = ["Harness", "Outcome", "PluginError", "StaleCacheError", "node", "pod"]
