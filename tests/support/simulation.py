"""Simulations of plain dicts. Pods are named without their namespace."""

from dataclasses import replace

from scheduler.analysis.simulation import simulate
from scheduler.analysis.simulation.planning import plan
from scheduler.analysis.simulation.sheets import parse_trace
from scheduler.analysis.workloads import admit
from scheduler.model.snapshot import Manifest, Snapshot
from tests import builders
from tests.support.objects import running
from tests.support.rig import settings_of

NOW = 1_800_000_000


def snapshot_of(*objects):
    snapshot = Snapshot(NOW)
    for obj in objects:
        uid = f"uid-{obj['kind']}-{obj['metadata']['name']}"
        snapshot.put(obj | {"metadata": {"uid": uid, "resourceVersion": "1"} | obj["metadata"]})
    return snapshot


def scenario_of(snapshot, apply=(), trace=None, **flags):
    manifests = [Manifest("a test", each) for each in apply]
    scenario = plan(snapshot, admit(manifests, snapshot, "default"), **flags)
    return replace(scenario, trace=parse_trace(trace, "t.csv", "default")[0]) if trace else scenario


def rehearse(*objects, settings=None, seed=0, **steps):
    snapshot = snapshot_of(*objects)
    return simulate(snapshot, scenario_of(snapshot, **steps), settings or settings_of(), seed)


def of(kind, owner, pod):
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": f"uid-{kind}-{owner}"}
    metadata = pod["metadata"] | {"ownerReferences": [reference | {"controller": True}]}
    return pod | {"metadata": metadata}


def replica(name, node_name, cpu="1", kind="ReplicaSet", **fields):
    """Its owner's name, and its label `app`, are its own without the last part."""
    app = name.rpartition("-")[0]
    return of(kind, app, running(name, node_name, cpu, labels={"app": app}, **fields))


def workload(kind, name, replicas, cpu="1", *, more=None, **pod_spec):
    """`more` goes into its spec, and keywords into that of its pods."""
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": builders.pod(name, cpu, **pod_spec)["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    metadata = {"name": name, "namespace": "default"}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": metadata,
        "spec": spec | (more or {}),
    }


def short(keys):
    return [key.partition("/")[2] for key in keys]


def placed(result):
    """The node of each pod that was placed and is still there."""
    staying = (each for each in result.placements if each.node and each.ended is None)
    return {each.pod.partition("/")[2]: each.node for each in staying}


def pending(result):
    return sorted(short(key for group in result.pending for key in group.pods))


def evicted(result):
    return [(*short([each.pod]), each.cause, each.is_lost) for each in result.evictions]


def usage(result, resource="cpu"):
    return next(each for each in result.resources if each.resource == resource)
