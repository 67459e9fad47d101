"""Why a pod is pending, and what would make it fit."""

from scheduler.analysis.explain.answers import Cause, Explanation, Overview
from scheduler.analysis.world import World


def explain_pod(world: World, key: str, node: str | None = None) -> Explanation:
    return Explanation(f"pod {key}", "blocked", ["Not written yet."])


def overview(world: World, namespace: str | None = None) -> Overview:
    return Overview([Cause("not written yet", len(world.pending), list(world.pending))])
