"""Fitting and scoring by requested resources."""

from scheduler.plugins.node_resources.balanced import NodeResourcesBalancedAllocation
from scheduler.plugins.node_resources.fit import NodeResourcesFit

__all__ = ["NodeResourcesBalancedAllocation", "NodeResourcesFit"]
