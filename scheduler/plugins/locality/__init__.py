"""Runs a pod near its data."""

from scheduler.plugins.locality.plugin import Locality

__all__ = ["Locality"]
