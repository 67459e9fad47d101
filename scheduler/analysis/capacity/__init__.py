"""How many more of a pod fit, and how few nodes would hold the pods that there are."""

from scheduler.analysis.capacity.compaction import Compaction, compact
from scheduler.analysis.capacity.headroom import Headroom, headroom

__all__ = ["Compaction", "Headroom", "compact", "headroom"]
