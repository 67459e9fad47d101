"""Upstream's volume and device plugins. Berth cannot evaluate them, so they hold their pods."""

from dataclasses import dataclass

from scheduler.framework.plugin import Hold, Plugin
from scheduler.model.pod import Pod
from scheduler.state.cluster import Cluster


def _hold(kind: str, names: tuple[object, ...], feature: str) -> Hold | None:
    if not names:
        return None
    return Hold(
        f'Berth cannot schedule this pod: {kind} "{names[0]}" needs {feature}, which Berth does '
        "not support. Give the pod to another scheduler."
    )


@dataclass(frozen=True)
class DynamicResources(Plugin[None]):
    """Holds pods with a resource claim."""

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Hold | None:
        return _hold("resource claim", pod.device_claims, "Dynamic Resource Allocation")
