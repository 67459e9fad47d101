"""A control plane with controllers, simulated nodes and the metrics API. No scheduler runs.

with measured_cluster(nodes=2) as api:
    api.create({..., "metadata": {"annotations": {USE: "cpu=500m,memory=200Mi"}}})
    set_use(api, "pods", "web", "memory=1Gi")
"""

from contextlib import closing, contextmanager

from e2e.support.api import Api
from scheduler.sandbox.cluster import simulated_cluster
from scheduler.sandbox.metrics_api import ROOT as METRICS
from scheduler.sandbox.simulation.use import USE

__all__ = ["METRICS", "USE", "measured_cluster", "set_use"]


@contextmanager
def measured_cluster(nodes):
    with simulated_cluster(None, nodes, pinned=True) as plane, closing(Api(plane)) as api:
        yield api


def set_use(api, resource, name, use, namespace="default"):
    """Of a pod's first container, or of a node apart from its pods. None removes it."""
    api.patch(resource, name, {"metadata": {"annotations": {USE: use}}}, namespace)
