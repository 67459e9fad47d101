"""Why a pod is pending, and what would make it fit."""

from scheduler.analysis.explain.overview import overview
from scheduler.analysis.explain.pods import explain_pod

__all__ = ["explain_pod", "overview"]
