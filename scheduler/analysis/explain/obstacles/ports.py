"""NodePorts: each host port."""

from collections.abc import Iterator

from scheduler.analysis.explain.obstacles import occupants
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.remedy import Draft, Remedy
from scheduler.model.pod_template import HostPort
from scheduler.plugins.node_ports import PortUsers
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    wanted: dict[tuple[str, int], list[HostPort]] = {}
    for each in refusing.key:
        wanted.setdefault((each.protocol, each.port), []).append(each)
    for (protocol, port), addresses in wanted.items():
        yield _taken(refusing, protocol, port, tuple(addresses))


def _taken(refusing: Refusing, protocol: str, port: int, key: tuple[HostPort, ...]) -> Obstacle:
    cluster, spelled = refusing.cluster, f"{port}/{protocol}"

    def users(rows: Ints) -> list[str]:
        return occupants.near(cluster.pods.tally(PortUsers).conflicting(key), rows, cluster)

    def drop(draft: Draft) -> None:
        spec = draft.pod["spec"]
        for container in (*(spec.get("initContainers") or ()), *(spec.get("containers") or ())):
            for each in container.get("ports") or ():
                if (each.get("hostPort"), each.get("protocol") or "TCP") == (port, protocol):
                    del each["hostPort"]

    def options(row: int) -> Options:
        removals = occupants.removals(refusing, users(Rows.one(cluster, row).numbers()))
        if refusing.case.document["spec"].get("hostNetwork"):  # every port is then a host port
            return removals
        return [[Remedy.plain(("port", spelled), f"drop hostPort {spelled}", 4, drop)], *removals]

    return Obstacle(
        refusing.plugin.name,
        f"host port {spelled} is taken",
        refusing.failing(key),
        Weight.OCCUPIED,
        lambda rows: Detail("one pod on a node can have it", users(rows)),
        options,
        spares_new_nodes=True,
    )
