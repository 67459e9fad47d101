"""Full clusters, each with a pod that has to preempt."""

from tests.builders import HOSTNAME, ZONE, anti_affinity, node, pod
from tests.reference.matching import REQUIRED
from tests.support.objects import budget, running

APPS = ("a", "b", "c", "d")
_PRIORITIES = ([0], [0], [0, 10], [-5, 0, 10, 100], [0, 0, 0, 10, 2000])
_OWNERS = ("ReplicaSet", "ReplicaSet", "StatefulSet", "Job", "DaemonSet", "Node", None)
_PORT = [{"containerPort": 80, "hostPort": 80}]


def controlled(obj, kind):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "x", "uid": kind, "controller": True}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [owner] if kind else []}}


def crowded_cluster(dice, most_pods):
    """Its objects, and the keys of the pods that are some other preemptor's victims."""
    objects, priorities = [], dice.choice(_PRIORITIES)
    leaving = dice.choice([0, 0, 0.3])
    chosen = []
    for number in range(dice.randint(1, 4)):
        host, cpu, memory = f"node-{number}", dice.choice([0, 0, 1]), dice.choice([0, 2, 8])
        for _ in range(dice.randint(most_pods // 2, most_pods)):
            cores, gibibytes = dice.choice([1, 1, 1, 2, 3, 4, 6]), dice.choice([1, 1, 2, 4, 8])
            cpu, memory = cpu + cores, memory + gibibytes
            made = _resident(dice, host, cores, gibibytes, dice.choice(priorities))
            if dice.chance(leaving / 2):
                made["metadata"]["deletionTimestamp"] = "2025-06-01T00:00:00Z"
            elif dice.chance(leaving / 2):
                chosen.append(f"default/{made['metadata']['name']}")
            objects.append(made)
        objects.append(node(host, str(cpu), f"{memory}Gi", labels={ZONE: f"zone-{number % 2}"}))
        if dice.chance(0.1):
            nominee = pod(dice.name("nominee"), priority=5000, labels={"app": dice.choice(APPS)})
            objects.append(nominee | {"status": {"nominatedNodeName": host}})
    covered = [{"app": app} for app in APPS] + [{"tier": "x"}, {"tier": "y"}]
    for selected in dice.some(covered, 2, 6) if dice.chance(0.5) else ():
        made = budget(selected, dice.choice([0, 0, 1, 2]))
        made["metadata"]["name"] = dice.name("budget")
        objects.append(made)
    return objects, chosen


def preemptor(dice, most_pods):
    def term(topology_key):
        selector = {"matchLabels": {"app": dice.choice(APPS)}}
        return {"labelSelector": selector, "topologyKey": topology_key}

    domains = [HOSTNAME, HOSTNAME, ZONE]
    affinity = {
        **dice.maybe(0.15, podAntiAffinity={REQUIRED: [term(dice.choice(domains))]}),
        **dice.maybe(0.2, podAffinity={REQUIRED: [term(dice.choice(domains))]}),
    }
    spread = {**term(dice.choice(domains)), "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    made = pod(
        "preemptor",
        str(dice.randint(2, most_pods)),
        extra={"memory": f"{dice.randint(1, most_pods * 3 // 2)}Gi"},
        labels={"app": dice.choice(APPS)},
        priority=1000,
        affinity=affinity,
        **dice.maybe(0.15, topologySpreadConstraints=[spread]),
    )
    made["spec"]["containers"][0] |= dice.maybe(0.15, ports=_PORT)
    return made


def _resident(dice, host, cores, gibibytes, priority):
    made = running(
        dice.name("pod"),
        host,
        str(cores),
        extra={"memory": f"{gibibytes}Gi"},
        started=dice.randrange(60),
        priority=priority,
        labels={"app": dice.choice(APPS), "tier": dice.choice("xy")},
        **dice.maybe(0.1, nodeSelector={HOSTNAME: host}),
        **dice.maybe(0.03, affinity=anti_affinity({"app": dice.choice(APPS)})),
    )
    made["spec"]["containers"][0] |= dice.maybe(0.08, ports=_PORT)
    return controlled(made, dice.choice(_OWNERS))
