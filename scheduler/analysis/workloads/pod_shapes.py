"""The fields of a pod that scheduling reads, and the names of those that it does not."""

from scheduler.analysis.workloads.fields import MapOf, Quantity, Record, Shape

COUNT = range(2**31)
LABELS = MapOf(str)
QUANTITIES = MapOf(Quantity)
EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
PREEMPTION_POLICIES = ("PreemptLowerPriority", "Never")
PRIORITY = range(-(2**31), 2**31)

# What is often indented one level too far, or too little.
PLACEMENT = (
    "nodeSelector affinity tolerations topologySpreadConstraints priorityClassName schedulerName"
    " runtimeClassName nodeName nodeAffinity podAffinity podAntiAffinity containers initContainers"
    " volumes resourceClaims hostNetwork resources requests limits replicas volumeClaimTemplates"
)

_OWNER = Record(
    {"apiVersion": str, "kind": str, "name": str, "uid": str, "controller": bool},
    unread="blockOwnerDeletion",
)
METADATA = Record(
    {
        **dict.fromkeys(("name", "generateName", "namespace", "uid"), str),
        "labels": LABELS,
        "annotations": MapOf(object),
        "ownerReferences": [_OWNER],
    },
    unread="resourceVersion generation creationTimestamp finalizers managedFields selfLink",
    misplaced=f"{PLACEMENT} spec",
)


def _expressions(*more: str) -> list[Shape]:
    operators = ("In", "NotIn", "Exists", "DoesNotExist", *more)
    return [Record({"key": str, "operator": operators, "values": [str]}, ("key", "operator"))]


SELECTOR = Record({"matchLabels": LABELS, "matchExpressions": _expressions()})
_WEIGHT = range(1, 101)
_NODE_TERM = Record({"matchExpressions": _expressions("Gt", "Lt"), "matchFields": _expressions()})
NODE_TERMS = Record({"nodeSelectorTerms": [_NODE_TERM]}, ("nodeSelectorTerms",))
_POD_TERM = Record(
    {
        "topologyKey": str,
        **dict.fromkeys(("labelSelector", "namespaceSelector"), SELECTOR),
        **{name: [str] for name in ("namespaces", "matchLabelKeys", "mismatchLabelKeys")},
    },
    ("topologyKey",),
)
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITY = Record(
    {
        REQUIRED: [_POD_TERM],
        PREFERRED: [
            Record({"weight": _WEIGHT, "podAffinityTerm": _POD_TERM}, ("weight", "podAffinityTerm"))
        ],
    }
)
_NODE_AFFINITY = Record(
    {
        REQUIRED: NODE_TERMS,
        PREFERRED: [Record({"weight": _WEIGHT, "preference": _NODE_TERM}, ("weight",))],
    }
)
TOLERATION = Record(
    {
        "key": str,
        "operator": ("Equal", "Exists"),
        "value": str,
        "effect": EFFECTS,
        "tolerationSeconds": range(-(2**63), 2**63),
    }
)
_SPREAD = Record(
    {
        "maxSkew": COUNT[1:],
        "topologyKey": str,
        "whenUnsatisfiable": ("DoNotSchedule", "ScheduleAnyway"),
        "labelSelector": SELECTOR,
        "minDomains": COUNT[1:],
        **dict.fromkeys(("nodeAffinityPolicy", "nodeTaintsPolicy"), ("Honor", "Ignore")),
        "matchLabelKeys": [str],
    },
    ("maxSkew", "topologyKey", "whenUnsatisfiable"),
)

_RESOURCES = Record({"requests": QUANTITIES, "limits": QUANTITIES, "claims": object})
_PORT = Record(
    {
        **dict.fromkeys(("containerPort", "hostPort"), range(2**16)),
        "protocol": ("TCP", "UDP", "SCTP"),
        "hostIP": str,
    },
    unread="name",
)
_CONTAINER = Record(
    {"name": str, "image": str, "restartPolicy": str, "resources": _RESOURCES, "ports": [_PORT]},
    unread="command args workingDir env envFrom resizePolicy restartPolicyRules volumeMounts"
    " volumeDevices lifecycle imagePullPolicy securityContext",
    misplaced=f"{PLACEMENT} hostPort",
)

CLAIM_SPEC = Record(
    {
        "accessModes": [("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")],
        "resources": Record({"requests": QUANTITIES, "limits": QUANTITIES}),
        "selector": SELECTOR,
        "volumeMode": ("Filesystem", "Block"),
        **dict.fromkeys(("storageClassName", "volumeName", "volumeAttributesClassName"), str),
    },
    unread="dataSource dataSourceRef",
    misplaced="requests storage storageClass",
)
CLAIM_TEMPLATE = Record(
    {"metadata": METADATA, "spec": CLAIM_SPEC}, ("spec",), unread="apiVersion kind status"
)
_VOLUME = Record(
    {
        "name": str,
        "persistentVolumeClaim": Record({"claimName": str, "readOnly": bool}, ("claimName",)),
        "ephemeral": Record({"volumeClaimTemplate": CLAIM_TEMPLATE}, ("volumeClaimTemplate",)),
    },
    unread="emptyDir hostPath configMap secret projected",
    misplaced="claimName volumeClaimTemplate",
)
_DEVICE_CLAIM = Record(
    dict.fromkeys(("name", "resourceClaimName", "resourceClaimTemplateName"), str), ("name",)
)

POD_SPEC = Record(
    {
        "containers": [_CONTAINER],
        "initContainers": [_CONTAINER],
        "resources": _RESOURCES,
        "overhead": QUANTITIES,
        "hostNetwork": bool,
        **dict.fromkeys(("nodeName", "schedulerName", "priorityClassName"), str),
        "runtimeClassName": str,
        "priority": PRIORITY,
        "preemptionPolicy": PREEMPTION_POLICIES,
        "schedulingGates": [Record({"name": str}, ("name",))],
        "nodeSelector": LABELS,
        "affinity": Record(
            {
                "nodeAffinity": _NODE_AFFINITY,
                "podAffinity": _POD_AFFINITY,
                "podAntiAffinity": _POD_AFFINITY,
            }
        ),
        "tolerations": [TOLERATION],
        "topologySpreadConstraints": [_SPREAD],
        "volumes": [_VOLUME],
        "resourceClaims": [_DEVICE_CLAIM],
    },
    ("containers",),
    unread="ephemeralContainers restartPolicy readinessGates hostname hostUsers hostAliases"
    " serviceAccountName securityContext schedulingGroup workloadRef",
    misplaced=f"{PLACEMENT} ports labels selector",
)
TEMPLATE = Record({"metadata": METADATA, "spec": POD_SPEC}, ("spec",))
