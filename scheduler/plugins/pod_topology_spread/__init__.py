"""Spreading pods over zones, hosts and other domains."""

from scheduler.plugins.pod_topology_spread.plugin import PodTopologySpread

__all__ = ["PodTopologySpread"]
