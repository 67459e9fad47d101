from scheduler.plugins.fragmentation.plugin import Fragmentation

__all__ = ["Fragmentation"]
