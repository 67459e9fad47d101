"""Each scene submits pods, draws what Berth did, and fails unless that is what it says."""

from collections import Counter

from scheduler.model.errors import BerthError
from scheduler.sandbox.demo import workloads
from scheduler.sandbox.demo.cluster import DemoCluster
from scheduler.sandbox.demo.screen import Screen

# One zone gets two nodes, so an even spread over nodes is not an even spread over zones.
NODES = 4
_WEB_REPLICAS = 9


def spreading(cluster: DemoCluster, screen: Screen) -> None:
    screen.heading("1. Spreading")
    screen.say(f"The Deployment web wants {_WEB_REPLICAS} replicas, with maxSkew 1 across zones.")
    cluster.create("deployments", workloads.web(_WEB_REPLICAS))
    pods = cluster.wait_until_running("web", _WEB_REPLICAS)
    nodes = cluster.nodes()
    screen.draw(nodes, cluster.pods())

    zone_of = {node.name: node.zone for node in nodes}
    placed = Counter(zone_of[pod.node] for pod in pods)
    counts = {node.zone: placed[node.zone] for node in nodes}
    summary = ", ".join(f"{count} in {zone}" for zone, count in counts.items())
    _expect(len(set(counts.values())) == 1, "an even spread", summary)
    screen.outcome(f"{summary}, however many nodes a zone has.")


def anti_affinity(cluster: DemoCluster, screen: Screen) -> None:
    screen.heading("2. Anti-affinity")
    screen.say(f"The Deployment cache wants {NODES} replicas, and never two on one node.")
    cluster.create("deployments", workloads.cache(NODES))
    used = sorted(pod.node for pod in cluster.wait_until_running("cache", NODES))
    screen.draw(cluster.nodes(), cluster.pods())

    _expect(len(set(used)) == NODES, "one replica on each node", ", ".join(used))
    screen.outcome(f"{len(used)} replicas on {len(set(used))} nodes, the busier ones included.")


def preemption(cluster: DemoCluster, screen: Screen) -> None:
    screen.heading("3. Preemption")
    for name in workloads.PRIORITIES:
        cluster.create("priorityclasses", workloads.priority_class(name))
    free = sum(node.cpus for node in cluster.nodes()) - sum(pod.cpus for pod in cluster.pods())
    screen.say(f"{free} batch pods of low priority take every CPU that is left.")
    for number in range(1, free + 1):
        cluster.create("pods", workloads.batch(number))
    cluster.wait_until_running("batch", free)
    before = cluster.pods()
    screen.draw(cluster.nodes(), before)

    needed = workloads.CHECKOUT_CPUS
    screen.say(f"Then checkout arrives, with high priority, and needs {needed} CPUs.")
    cluster.create("pods", workloads.checkout())
    [checkout] = cluster.wait_until_running("checkout", 1)
    after = cluster.pods()
    screen.draw(cluster.nodes(), after)

    victims = [pod for pod in before if pod not in after]
    names = sorted(pod.name for pod in victims)
    _expect(
        [(pod.app, pod.node) for pod in victims] == [("batch", checkout.node)] * needed,
        f"{needed} batch pods to leave {checkout.node}",
        ", ".join(f"{pod.name} leaving {pod.node}" for pod in victims) or "none leave",
    )
    cluster.wait_for("Preempted events", lambda: cluster.pods_with_event("Preempted") == {*names})
    screen.outcome(f"Berth evicted {', '.join(names)} from {checkout.node}, and no others.")


def pending(cluster: DemoCluster, screen: Screen) -> None:
    screen.heading("4. A pod that cannot be placed says why")
    screen.say(f"trainer needs a GPU in {workloads.TRAINER_ZONE}. It stays Pending, and reports:")
    cluster.create("pods", workloads.trainer())
    reason = cluster.wait_for("trainer's reason", lambda: cluster.pods("trainer")[0].why_pending)
    screen.say("")
    screen.say(reason, "yellow", indent=4)
    screen.say("")
    for cause in (f"Insufficient {workloads.GPU}", "didn't match Pod's node affinity/selector"):
        _expect(cause in reason, f'the reason to say "{cause}"', reason)

    screen.say("A node with a GPU joins the cluster.")
    node = workloads.gpu_node(NODES + 1)
    cluster.create("nodes", node)
    [trainer] = cluster.wait_until_running("trainer", 1)
    screen.draw(cluster.nodes(), cluster.pods())
    _expect(trainer.node == node["metadata"]["name"], "trainer on the new node", trainer.node)
    screen.outcome(f"Berth placed the waiting trainer on {trainer.node}.")


SCENES = (spreading, anti_affinity, preemption, pending)


def _expect(holds: bool, expected: str, seen: str) -> None:
    if not holds:
        raise BerthError(f"the demo expected {expected}, but saw: {seen}")
