"""The plugins whose settings can differ from one pool of nodes to another."""

from scheduler.plugins.pools.caps import PodCaps
from scheduler.plugins.pools.free import FreeResources
from scheduler.plugins.pools.tenants import TenantPools

__all__ = ["FreeResources", "PodCaps", "TenantPools"]
