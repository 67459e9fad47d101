"""Some of a world's nodes with the pods that cannot leave them, to pack the other pods into."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from scheduler.analysis.world import World
from scheduler.framework.cache import VectorCache
from scheduler.framework.decider import Decider
from scheduler.framework.metrics import Metrics
from scheduler.framework.shards import Shards
from scheduler.model.devices.claims import FINALIZER
from scheduler.model.kinds import NODE, POD, QUEUE, RESOURCE_CLAIM, VOLUME_ATTACHMENT
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.snapshot import DECIDING
from scheduler.state.cluster import Cluster


class Cell:
    """The world is left as it is."""

    def __init__(
        self, world: World, nodes: Iterable[Node], fixed: Sequence[Pod], seed: int
    ) -> None:
        self.cluster = cluster = Cluster()
        self._world, self._seed = world, seed
        self._cache = VectorCache(cluster, Shards.for_this_machine(1))
        self._deciders: dict[str, Decider] = {}
        for node in nodes:
            cluster.set_node(cluster.row_for(node.name), node)
        for kind in DECIDING.values():
            objects = world.cluster.objects(kind)
            cluster.objects(kind).is_served = objects.is_served
            # An attachment is to the node that its pod is leaving. No queue's max ends a pod
            # that runs, or makes it need more nodes.
            if kind not in (NODE, POD, VOLUME_ATTACHMENT, QUEUE):
                for key, each in objects.by_key.items():
                    cluster.set_object(kind, key, each)
        for pod in fixed:
            if (row := cluster.nodes.row_of.get(pod.node_name)) is not None:
                cluster.place(pod, row)
        self._free_devices()

    def decider_for(self, pod: Pod) -> Decider:
        decider = self._deciders.get(pod.scheduler_name)
        if decider is None:
            profile = self._world.decider_for(pod).profile
            decider = Decider(profile, self.cluster, self._cache, self._seed, Metrics())
            self._deciders[pod.scheduler_name] = decider
        return decider

    def _free_devices(self) -> None:
        """As the claim controller does when pods go, unless no scheduler made the allocation."""
        claims = self.cluster.objects(RESOURCE_CLAIM).by_key
        pods = self.cluster.pods.by_key.values() if claims else ()
        in_use = {use.claim for pod in pods for use in pod.device_claims}
        for key, claim in list(claims.items()):
            has_only_pods = all(each.resource == "pods" for each in claim.consumers)
            if key not in in_use and has_only_pods and FINALIZER in claim.finalizers:
                freed = replace(claim, allocation=None, consumers=())
                self.cluster.set_object(RESOURCE_CLAIM, key, freed)
