"""The filters and scores that read a node's own spec, status and host ports."""

from tests.reference import matching
from tests.reference.attempt import crowded, hopeless
from tests.reference.cluster import dig
from tests.reference.requests import is_sidecar

CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
ANY_ADDRESS = "0.0.0.0"
MIB = 2**20


def filter_cordon(attempt, node):
    if dig(node, "spec", "unschedulable") and not matching.tolerates(attempt.pod, CORDON):
        return hopeless("node(s) were unschedulable")
    return None


def filter_node_name(attempt, node):
    if attempt.pod["spec"].get("nodeName", "") not in ("", node["metadata"]["name"]):
        return hopeless("node(s) didn't match the requested node name")
    return None


def filter_taints(attempt, node):
    if matching.untolerated(attempt.pod, node):
        return hopeless("node(s) had untolerated taint(s)")
    return None


def filter_affinity(attempt, node):
    if not matching.affinity_allows(_added_affinity(attempt), node):
        return hopeless("node(s) didn't match scheduler-enforced node affinity")
    if not matching.pod_accepts_node(attempt.pod, node):
        return hopeless("node(s) didn't match Pod's node affinity/selector")
    return None


def named_nodes(pod):
    """The only nodes worth filtering, if every required term names its own; else None."""
    affinity = dig(pod, "spec", "affinity", "nodeAffinity")
    terms = dig(affinity, matching.REQUIRED, "nodeSelectorTerms", default=[])
    named = [
        [set(field["values"]) for field in term.get("matchFields", []) if field["operator"] == "In"]
        for term in terms
    ]
    if not named or not all(named):
        return None
    return set.union(*(set.intersection(*sets) for sets in named))


def rejection(attempt):
    return "pod affinity terms conflict" if named_nodes(attempt.pod) == set() else None


def filter_ports(attempt, node):
    taken = [port for pod in attempt.pods_on(node) for port in host_ports(pod)]
    if any(ports_clash(wanted, held) for wanted in host_ports(attempt.pod) for held in taken):
        return crowded("node(s) didn't have free ports for the requested pod ports")
    return None


def host_ports(pod):
    spec = pod["spec"]
    lasting = spec["containers"] + [c for c in spec.get("initContainers", []) if is_sidecar(c)]
    return [
        (port.get("protocol", "TCP"), port["hostPort"], port.get("hostIP", ANY_ADDRESS))
        for container in lasting
        for port in container.get("ports", [])
        if port.get("hostPort")
    ]


def ports_clash(one, other):
    return one[:2] == other[:2] and (one[2] == other[2] or ANY_ADDRESS in (one[2], other[2]))


def score_taints(attempt, nodes):
    counts = [len(matching.untolerated(attempt.pod, node, ["PreferNoSchedule"])) for node in nodes]
    return [100 - share for share in _share_of_largest(counts)]


def score_affinity(attempt, nodes):
    own = dig(attempt.pod, "spec", "affinity", "nodeAffinity", matching.PREFERRED, default=[])
    terms = own + dig(_added_affinity(attempt), matching.PREFERRED, default=[])
    return _share_of_largest(
        [
            sum(t["weight"] for t in terms if matching.term_selects_node(t["preference"], node))
            for node in nodes
        ]
    )


def score_images(attempt, nodes):
    spec = attempt.pod["spec"]
    wanted = [_tagged(c["image"]) for c in spec.get("initContainers", []) + spec["containers"]]
    low, high = 23 * MIB, 1000 * MIB * len(wanted)

    def spread(image):
        return sum(image in _images(node) for node in attempt.nodes) / len(attempt.nodes)

    def score(node):
        held = _images(node)
        size = sum(int(held[image] * spread(image)) for image in wanted if image in held)
        return 100 * (min(max(size, low), high) - low) // (high - low)

    return [score(node) for node in nodes]


def _images(node):
    images = dig(node, "status", "images", default=[])
    return {name: image["sizeBytes"] for image in images for name in image["names"]}


def _tagged(image):
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def _added_affinity(attempt):
    return attempt.profile.args("NodeAffinity").get("addedAffinity")


def _share_of_largest(values):
    return [100 * value // max(values) if max(values) else 0 for value in values]
