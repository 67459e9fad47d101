"""A cluster's plan, and its loading."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from benchmarks.etcd import MAX_BATCH, Entry, open_etcd
from benchmarks.loading import connect, create_all, for_each
from benchmarks.production import manifests
from benchmarks.production.apps import App, running_apps, scatter, stuck_apps
from benchmarks.production.stencils import Stencil, cut_stencil
from scheduler.model.kinds import NODE
from scheduler.sandbox.control_plane import ControlPlane

_AGE_SECONDS = 3600  # of the newest pod at the start
_BATCHES_AT_ONCE = 4


@dataclass(frozen=True)
class Cluster:
    nodes: int
    cores: int  # of a node
    apps: list[App]
    stuck: list[App]  # whose pods fit nowhere

    def residents(self) -> Iterator[tuple[App, int]]:
        """Each running pod's app and node. Its place in this order is its serial."""
        return scatter(self.apps, self.nodes, self.cores)

    def stuck_replicas(self) -> Iterator[tuple[int, App]]:
        """With their serials."""
        replicas = (app for app in self.stuck for _ in range(app.replicas))
        return enumerate(replicas, self.running_pods)

    @property
    def running_pods(self) -> int:
        return sum(app.replicas for app in self.apps)

    @property
    def stuck_pods(self) -> int:
        return sum(app.replicas for app in self.stuck)


@dataclass(frozen=True)
class Loaded:
    stencils: dict[str, Stencil]  # by app
    epoch: int

    def created(self, serial: int) -> int:
        return self.epoch - serial


def plan(nodes: int, pods_per_node: int, stuck_pods: int = 0) -> Cluster:
    """Requests take a little over half of its CPU."""
    cores = pods_per_node * 8 // 5
    stuck = list(stuck_apps(stuck_pods, cores)) if stuck_pods else []
    return Cluster(nodes, cores, list(running_apps(nodes, nodes * pods_per_node)), stuck)


async def load(plane: ControlPlane, cluster: Cluster) -> Loaded:
    """Stops the API server, which need not follow the copies as they are written."""
    apps = cluster.apps + cluster.stuck
    loaded = Loaded({}, int(time.time()) - _AGE_SECONDS)
    async with connect(plane.kubeconfig) as client, open_etcd(plane) as etcd:

        async def cut(app: App) -> None:
            loaded.stencils[app.name] = await cut_stencil(client, etcd, app)

        teams = [{"metadata": {"name": name}} for name in {app.namespace for app in apps}]
        await create_all(client, (("/api/v1/namespaces", each) for each in teams))
        nodes = (manifests.node(n, cluster.cores, cluster.apps) for n in range(cluster.nodes))
        await create_all(client, ((NODE.path, each) for each in nodes))
        await create_all(client, chain.from_iterable(map(manifests.companions, apps)))
        await for_each(apps, cut)
        plane.stop_api_server()
        await for_each(_batches(_pods(cluster, loaded)), etcd.put_all, _BATCHES_AT_ONCE)
    return loaded


def _pods(cluster: Cluster, loaded: Loaded) -> Iterator[Entry]:
    for serial, (app, node) in enumerate(cluster.residents()):
        created = loaded.created(serial)
        yield loaded.stencils[app.name].running(serial, created, node, created)
    for serial, app in cluster.stuck_replicas():
        yield loaded.stencils[app.name].pending(serial, loaded.created(serial))


def _batches(entries: Iterator[Entry]) -> Iterator[list[Entry]]:
    while batch := list(islice(entries, MAX_BATCH)):
        yield batch
