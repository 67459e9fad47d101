"""Objects as controllers and kubelets write them. The API server adds managedFields."""

import hashlib
import random
import time
from collections.abc import Iterator

from benchmarks.objects import HOST, SCHEDULER_NAME, ZONE, ZONES, Json
from benchmarks.production.apps import BATCH, MAX_PODS, MEBIBYTES_PER_CORE, App, pool_of

# What differs between replicas. A stencil replaces each with a value of the same length.
SERIAL, POD_IP, HOST_IP = "qqqqqqq", "10.199.199.199", "172.16.199.199"
STATUS_TIME = 1_700_000_000

_TIME = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(STATUS_TIME))
_POOL, _NAME = "example.com/pool", "app.kubernetes.io/name"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_SIDECAR_MILLICORES, _SIDECAR_MEBIBYTES = 100, 128
_IMAGES_PER_NODE = 25
_TOKEN = f"kube-api-access-{SERIAL}"


def node_name(number: int) -> str:
    return f"node-{number:05}"


def node(number: int, cores: int, apps: list[App]) -> Json:
    name, pool = node_name(number), pool_of(number)
    labels = {
        HOST: name,
        ZONE: f"zone-{number % ZONES}",
        _POOL: pool,
        "topology.kubernetes.io/region": "region-1",
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": f"standard-{cores}",
    }
    room = {"cpu": str(cores), "memory": f"{cores * MEBIBYTES_PER_CORE}Mi", "pods": str(MAX_PODS)}
    room["ephemeral-storage"] = "200Gi"
    healthy = dict.fromkeys(("MemoryPressure", "DiskPressure", "PIDPressure"), "False")
    times = {"lastHeartbeatTime": _TIME, "lastTransitionTime": "2023-01-01T00:00:00Z"}
    pulled = random.Random(number).sample(apps, min(len(apps), _IMAGES_PER_NODE))
    status = {
        "capacity": room,
        "allocatable": room,
        "conditions": [
            {"type": kind, "status": value, "reason": f"Kubelet{kind}", **times}
            for kind, value in (healthy | {"Ready": "True"}).items()
        ],
        "addresses": [{"type": "Hostname", "address": name}],
        "nodeInfo": {"machineID": _digest(name)[:32], "kubeletVersion": "v1.34.3"},
        "images": [
            {"names": [_image_id(app.name), _image(app.name)], "sizeBytes": 2 * 10**8}
            for app in pulled
        ],
    }
    taints = [{"key": _POOL, "value": BATCH, "effect": "NoSchedule"}] * (pool == BATCH)
    spec = {"providerID": f"example://{name}", "taints": taints}
    return {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status}


def companions(app: App) -> Iterator[tuple[str, Json]]:
    """The app's owner and Service, by collection. Default spreading reads them; no Job is read."""
    if app.kind == "Job":
        return
    metadata, scope = {"name": app.name}, f"namespaces/{app.namespace}"
    template = {"metadata": {"labels": _labels(app)}, "spec": _spec(app)}
    spec = {"replicas": app.replicas, "selector": _selector(app.name), "template": template}
    yield f"/apis/apps/v1/{scope}/{app.kind.lower()}s", {"metadata": metadata, "spec": spec}
    spec = {"clusterIP": "None", "selector": {_NAME: app.name}, "ports": [{"port": 8080}]}
    yield f"/api/v1/{scope}/services", {"metadata": metadata, "spec": spec}


def pod(app: App, serial: str = SERIAL) -> Json:
    name, labels = f"{app.name}-{serial}", _labels(app)
    if app.kind == "StatefulSet":
        labels["statefulset.kubernetes.io/pod-name"] = name
    group = "batch" if app.kind == "Job" else "apps"
    owner = {"apiVersion": f"{group}/v1", "kind": app.kind, "name": app.name, "controller": True}
    metadata = {
        "name": name,
        "generateName": f"{app.name}-",
        "namespace": app.namespace,
        "labels": labels,
        "annotations": {
            "checksum/config": _digest(app.name),
            "prometheus.io/scrape": "true",
            "prometheus.io/port": "9090",
        },
        "ownerReferences": [owner | {"uid": _digest(app.name)[:36]}],
    }
    return {"metadata": metadata, "spec": _spec(app)}


def running_status(app: App) -> Json:
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    containers = [
        {
            **{field: each[field] for field in ("name", "image", "resources")},
            "imageID": _image_id(each["name"]),
            "containerID": f"containerd://{_digest(each['name'])[len(SERIAL) :]}{SERIAL}",
            "allocatedResources": each["resources"]["requests"],
            "ready": True,
            "started": True,
            "state": {"running": {"startedAt": _TIME}},
            "volumeMounts": each["volumeMounts"],
        }
        for each in _containers(app)
    ]
    return {
        "phase": "Running",
        "startTime": "2023-01-01T00:00:00Z",
        "hostIP": HOST_IP,
        "podIP": POD_IP,
        "conditions": [{"type": k, "status": "True", "lastTransitionTime": _TIME} for k in kinds],
        "containerStatuses": containers,
    }


def _labels(app: App) -> dict[str, str]:
    return {
        _NAME: app.name,
        "app.kubernetes.io/part-of": app.namespace,
        "app.kubernetes.io/version": "1.4.2",
        "app.kubernetes.io/managed-by": "Helm",
        "pod-template-hash": _digest(app.name)[:10],
    }


def _spec(app: App) -> Json:
    token = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]
    spec: Json = {
        "schedulerName": SCHEDULER_NAME,
        "serviceAccountName": app.name,
        "securityContext": {"runAsNonRoot": True, "fsGroup": 1000},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "containers": _containers(app),
        "volumes": [
            {"name": "config", "configMap": {"name": app.name}},
            {"name": "scratch", "emptyDir": {}},
            {"name": _TOKEN, "projected": {"sources": token}},
        ],
    }
    if affinity := _affinity(app):
        spec["affinity"] = affinity
    if app.tolerates_batch:
        spec["tolerations"] = [{"key": _POOL, "value": BATCH, "effect": "NoSchedule"}]
    if app.spread:
        rule = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": app.spread}
        spec["topologySpreadConstraints"] = [rule | {"labelSelector": _selector(app.name)}]
    return spec


def _affinity(app: App) -> Json:
    def in_pool(pool: str) -> Json:
        return {"matchExpressions": [{"key": _POOL, "operator": "In", "values": [pool]}]}

    def wish(term: Json) -> Json:
        return {_PREFERRED: [{"weight": 100, "podAffinityTerm": term}]}

    rules: Json = {}
    if app.pool:
        rules["nodeAffinity"] = {_REQUIRED: {"nodeSelectorTerms": [in_pool(app.pool)]}}
    elif app.tolerates_batch:
        rules["nodeAffinity"] = {_PREFERRED: [{"weight": 50, "preference": in_pool(BATCH)}]}
    if app.apart:
        term = {"labelSelector": _selector(app.name), "topologyKey": HOST}
        rules["podAntiAffinity"] = {_REQUIRED: [term]} if app.apart == "required" else wish(term)
    if app.near:
        rules["podAffinity"] = wish({"labelSelector": _selector(app.near), "topologyKey": ZONE})
    return rules


def _containers(app: App) -> list[Json]:
    millicores = app.millicores - _SIDECAR_MILLICORES * app.sidecar
    main = _container(app.name, 8080, millicores, app.mebibytes - _SIDECAR_MEBIBYTES * app.sidecar)
    proxy = _container("proxy", 15001, _SIDECAR_MILLICORES, _SIDECAR_MEBIBYTES)
    return [main, proxy] if app.sidecar else [main]


def _container(name: str, port: int, millicores: int, mebibytes: int) -> Json:
    memory = {"memory": f"{mebibytes}Mi"}
    return {
        "name": name,
        "image": _image(name),
        "args": ["--config=/etc/config/settings.yaml", f"--port={port}"],
        "env": [
            *({"name": f"SETTING_{n}", "value": f"{name}.svc.cluster.local:{n}"} for n in range(8)),
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": name, "key": "password"}}},
        ],
        "ports": [{"name": f"http-{port}", "containerPort": port}],
        "resources": {"requests": {"cpu": f"{millicores}m", **memory}, "limits": memory},
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": port}},
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": port}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [
            {"name": "config", "mountPath": "/etc/config"},
            {"name": "scratch", "mountPath": "/tmp"},
            {"name": _TOKEN, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"},
        ],
    }


def _selector(app_name: str) -> Json:
    return {"matchLabels": {_NAME: app_name}}


def _image(name: str) -> str:
    return f"registry.example.com/{name}:1.4.2"


def _image_id(name: str) -> str:
    return f"registry.example.com/{name}@sha256:{_digest(name)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
