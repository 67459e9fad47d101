"""Devices, through Dynamic Resource Allocation.

A pod's unallocated claims make a `Demand`. To a demand, a device is just a few `Traits`, and a node
a short row of them, its *offer*. The search runs once for each distinct offer.
"""

from scheduler.plugins.dynamic_resources.plugin import DynamicResources

__all__ = ["DynamicResources"]
