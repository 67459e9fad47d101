"""A small cluster that uses every kind and every rule, as seeds to change."""

from functools import cache

from tests import claim_builders as claims
from tests.builders import HOSTNAME, ZONE, daemon_set, node, pod, priority_class
from tests.gang_builders import RACK, VOLCANO, annotated, gang, in_group, pod_group
from tests.queue_builders import into, queue
from tests.reference.matching import PREFERRED, REQUIRED
from tests.support.objects import budget, namespace, running, service
from tests.support.selectors import GPU, sample_device

_WEB = {"app": "web"}
_SELECTOR = {"matchLabels": _WEB, "matchExpressions": [{"key": "old", "operator": "DoesNotExist"}]}
_OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "web"}


def _node(name, zone):
    labels = {ZONE: zone, RACK: zone, "cores": "4", "berth.dev/pool": "a"}
    taints = [{"key": "old", "value": "yes", "effect": "PreferNoSchedule"}]
    made = node(name, labels=labels, extra={"nvidia.com/gpu": "2"}, taints=taints)
    made["status"]["images"] = [{"names": ["docker.io/library/app:latest"], "sizeBytes": 10**8}]
    return made


def demanding_pod(name="web", **spec):
    term = {"labelSelector": _SELECTOR, "topologyKey": HOSTNAME, "namespaces": ["default"]}
    cores = {"matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["2"]}]}
    spread = {"maxSkew": 1, "topologyKey": ZONE, "labelSelector": _SELECTOR}
    made = pod(
        name,
        "500m",
        labels=dict(_WEB),
        extra={"memory": "1Gi", "nvidia.com/gpu": "1"},
        affinity={
            "nodeAffinity": {
                REQUIRED: {"nodeSelectorTerms": [cores]},
                PREFERRED: [{"weight": 5, "preference": cores}],
            },
            "podAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": term}]},
            "podAntiAffinity": {REQUIRED: [term]},
        },
        topologySpreadConstraints=[
            spread | {"whenUnsatisfiable": "DoNotSchedule", "minDomains": 2},
            spread | {"whenUnsatisfiable": "ScheduleAnyway", "matchLabelKeys": ["app"]},
        ],
        tolerations=[{"key": "old", "operator": "Equal", "value": "yes"}],
        nodeSelector={"cores": "4"},
        initContainers=[{"name": "side", "image": "side", "restartPolicy": "Always"}],
        overhead={"cpu": "10m"},
        activeDeadlineSeconds=600,
        terminationGracePeriodSeconds=30,
        **spec,
    )
    made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    made["metadata"]["ownerReferences"] = [_OWNER | {"controller": True}]
    made["metadata"]["creationTimestamp"] = "2025-01-01T00:00:00Z"
    return made


def _controller(kind, name, api_version="apps/v1", **spec):
    template = {"metadata": {"labels": _WEB}, "spec": demanding_pod()["spec"]}
    del template["spec"]["activeDeadlineSeconds"]
    if api_version == "apps/v1":
        spec |= {"replicas": 2, "selector": _SELECTOR}
    else:
        template["spec"]["restartPolicy"] = "Never"
    return _object(api_version, kind, name, spec=spec | {"template": template})


def _object(api_version, kind, name, **fields):
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def base():
    return [namespace("default"), _node("n1", "a"), _node("n2", "b"), running("low", "n1", "3")]


@cache
def scenes():
    """Groups of objects that bear on each other, each to be added to the base."""
    old = running("old", "n2", "3", labels=dict(_WEB))
    old["status"]["containerStatuses"] = [{"name": "main", "resources": {"requests": {"cpu": "3"}}}]
    hints = {
        "near_pods": "app=web",
        "near_nodes": "n1",
        "locality_wait": "pods=1s",
        "duration": "1h",
    }
    hints |= {"max_per_node": 2, "required_images": "app", "preferred_images": "a*"}
    choice = claims.first_available("b", big=claims.wanted(count=2), all=claims.wanted(count=None))
    same = [{"matchAttribute": f"{claims.GPU_DRIVER}/model"}]
    return [
        [
            demanding_pod(),
            demanding_pod("placed", nodeName="n1"),
            _controller("ReplicaSet", "web"),
            service("web", _WEB) | {"apiVersion": "v1"},
            daemon_set("agent", "100m"),
        ],
        [old, budget(_WEB, 1), annotated(pod("high", "2", priority=10), **hints)],
        [
            old,
            *gang(
                "job", 2, "2", priority=5, says={"gang_timeout": "5s", "preferred_topology": RACK}
            ),
        ],
        [
            pod_group("group", minMember=2, minResources={"cpu": "3"}, scheduleTimeoutSeconds=9),
            *(in_group(f"member-{n}", "group") for n in range(2)),
            pod_group("volcano", VOLCANO, minMember=1, minTaskMember={"worker": 1}),
            in_group("worker", "volcano", api=VOLCANO, role="worker"),
        ],
        [
            queue("org", weight=2, max={"cpu": "6", "pods": 5}, order="FAIR"),
            queue("team", parent="org", guaranteed={"cpu": "4"}, namespaces=["default"]),
            old,
            into("team", pod("queued", "2")),
        ],
        [
            claims.storage_class(),
            claims.volume("free", on="n2", labels={ZONE: "b"}),
            *claims.bound_pair("bound"),
            claims.volume_claim("small"),
            claims.volume_claim("large", "5Gi"),
            claims.csi_node("n2", {claims.CSI: 4}),
            claims.csi_driver(),
            claims.storage_capacity("room", "9Gi", {ZONE: "b"}, maximumVolumeSize="8Gi"),
            claims.volume_attachment("attached", "n2", "bound"),
            pod("store", volumes=claims.mounting("bound", "small", "large")),
        ],
        [
            claims.device_class(),
            claims.resource_slice("gpus", "n2", [sample_device(f"gpu-{n}") for n in range(3)]),
            claims.resource_claim(
                "gpu", claims.request(f"{GPU}.index > 2"), choice, constraints=same
            ),
            pod("train", resourceClaims=claims.claiming("gpu")),
        ],
    ]


@cache
def workloads():
    """What only the commands read: controllers, and the objects that admit their pods."""
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": 1}}
    stored = [{"metadata": {"name": "data"}, "spec": claims.volume_claim("data")["spec"]}]
    job = _controller("Job", "batch", "batch/v1", parallelism=2, completions=3)
    limits = {
        "type": "Container",
        "default": {"cpu": "1"},
        "max": {"cpu": "2"},
        "min": {"cpu": "1m"},
    }
    quota = {
        "spec": {"hard": {"requests.cpu": "9", "pods": "9"}},
        "status": {"used": {"pods": "1"}},
    }
    lease = {"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": "2025-01-01T00:00:00Z"}
    event = {"reason": "FailedScheduling", "message": "full", "count": 2}
    event |= {"involvedObject": {"kind": "Pod", "name": "big", "namespace": "default"}}
    event |= {"lastTimestamp": "2025-01-01T00:00:00Z"}
    runtime = {"handler": "vm", "overhead": {"podFixed": {"cpu": "10m"}}}
    runtime |= {
        "scheduling": {"nodeSelector": {"cores": "4"}, "tolerations": [{"operator": "Exists"}]}
    }
    return [
        [_controller("Deployment", "web", strategy=rolling)],
        [_controller("StatefulSet", "db", volumeClaimTemplates=stored), claims.storage_class()],
        [
            job,
            _object("batch/v1", "CronJob", "nightly", spec={"jobTemplate": {"spec": job["spec"]}}),
        ],
        [
            _object("v1", "LimitRange", "limits", spec={"limits": [limits]}),
            _object("v1", "ResourceQuota", "quota", **quota),
            _object("node.k8s.io/v1", "RuntimeClass", "vm", **runtime),
            priority_class("high", 10, globalDefault=False),
            pod("admitted", priorityClassName="high", runtimeClassName="vm"),
        ],
        [
            _object("coordination.k8s.io/v1", "Lease", "berth", spec=lease),
            _object("v1", "Event", "big.1", **event),
            pod("big", "9"),
        ],
    ]
