"""Berth, a Kubernetes scheduler. This is the API for plugins; `scheduler.testing` tests them.

Everything else in the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scheduler.framework.interface import Cluster, Pod, Rows
    from scheduler.framework.plain.node import Node
    from scheduler.framework.plain.plugin import NodePlugin
    from scheduler.framework.plugin import ArgumentError, Hold, Plugin, Reads, Reason
    from scheduler.framework.queue_order import QueuePlugin

__all__ = [
    "ArgumentError",
    "Cluster",
    "Hold",
    "Node",
    "NodePlugin",
    "Plugin",
    "Pod",
    "QueuePlugin",
    "Reads",
    "Reason",
    "Rows",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """On first use, so that a command which needs no NumPy starts without it."""
        if name in __all__:
            for module in ("interface", "plain.plugin", "queue_order", "plugin"):
                if found := getattr(import_module(f"scheduler.framework.{module}"), name, None):
                    return found
        raise AttributeError(f"module 'scheduler' has no attribute {name!r}")
