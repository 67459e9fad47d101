"""The shapes of workloads, and of the other kinds that bear on their pods."""

from scheduler.analysis.workloads.fields import MapOf, Record, Shape
from scheduler.analysis.workloads.pod_shapes import (
    CLAIM_SPEC,
    CLAIM_TEMPLATE,
    COUNT,
    EFFECTS,
    LABELS,
    METADATA,
    NODE_TERMS,
    PLACEMENT,
    POD_SPEC,
    PREEMPTION_POLICIES,
    PRIORITY,
    QUANTITIES,
    SELECTOR,
    TEMPLATE,
    TOLERATION,
)


def _object(*required: str, **fields: Shape) -> Record:
    return Record(
        {"metadata": METADATA, **fields},
        ("metadata", *required),
        unread="apiVersion kind spec status",
        misplaced=f"{PLACEMENT} template selector labels namespace taints capacity allocatable",
    )


def _controller_spec(**fields: Shape) -> Record:
    return Record(
        {"template": TEMPLATE, "selector": SELECTOR, **fields},
        ("template",),
        unread="strategy updateStrategy minReadySeconds revisionHistoryLimit serviceName"
        " podFailurePolicy podReplacementPolicy backoffLimit",
        misplaced=f"{PLACEMENT} parallelism completions",
    )


_REPLICATED = _object("spec", spec=_controller_spec(replicas=COUNT))
_JOB_SPEC = _controller_spec(
    parallelism=COUNT,
    completions=COUNT,
    completionMode=("NonIndexed", "Indexed"),
    suspend=bool,
    manualSelector=bool,
)
_STATEFUL_SET_SPEC = _controller_spec(
    replicas=COUNT,
    podManagementPolicy=("OrderedReady", "Parallel"),
    ordinals=Record({"start": COUNT}),
    volumeClaimTemplates=[CLAIM_TEMPLATE],
)
_CRON_JOB_SPEC = Record(
    {"jobTemplate": Record({"metadata": METADATA, "spec": _JOB_SPEC}, ("spec",)), "suspend": bool},
    ("jobTemplate",),
    unread="schedule timeZone concurrencyPolicy",
    misplaced=f"{PLACEMENT} template parallelism completions",
)

WORKLOADS = {
    "Pod": _object("spec", spec=POD_SPEC),
    "Deployment": _REPLICATED,
    "StatefulSet": _object("spec", spec=_STATEFUL_SET_SPEC),
    "DaemonSet": _object("spec", spec=_controller_spec()),
    "CronJob": _object("spec", spec=_CRON_JOB_SPEC),
    "Job": _object("spec", spec=_JOB_SPEC),
    "ReplicaSet": _REPLICATED,
    "ReplicationController": _object(
        "spec", spec=_controller_spec(replicas=COUNT, selector=LABELS)
    ),
}

_TAINT = Record(
    {"key": str, "value": str, "effect": EFFECTS, "timeAdded": object}, ("key", "effect")
)
_LIMITS = Record(
    {
        "type": str,
        **dict.fromkeys(
            ("default", "defaultRequest", "min", "max", "maxLimitRequestRatio"), QUANTITIES
        ),
    },
    ("type",),
)
_SCOPE = Record(
    {"scopeName": str, "operator": ("In", "NotIn", "Exists", "DoesNotExist"), "values": [str]},
    ("scopeName", "operator"),
)
_VOLUME_SPEC = Record(
    {
        **{name: CLAIM_SPEC.fields[name] for name in ("accessModes", "volumeMode")},
        "storageClassName": str,
        "capacity": QUANTITIES,
        "nodeAffinity": Record({"required": NODE_TERMS}),
    },
    unread="claimRef csi local hostPath",
)
_STATUS = MapOf(object)

OTHERS = {
    "Node": _object(
        spec=Record({"taints": [_TAINT], "unschedulable": bool}, unread="podCIDR providerID"),
        status=Record({"capacity": QUANTITIES, "allocatable": QUANTITIES}, unread="conditions"),
    ),
    "PriorityClass": _object(
        value=PRIORITY, globalDefault=bool, preemptionPolicy=PREEMPTION_POLICIES
    ),
    "RuntimeClass": _object(
        overhead=Record({"podFixed": QUANTITIES}),
        scheduling=Record({"nodeSelector": LABELS, "tolerations": [TOLERATION]}),
    ),
    "LimitRange": _object(spec=Record({"limits": [_LIMITS]})),
    "ResourceQuota": _object(
        spec=Record(
            {
                "hard": QUANTITIES,
                "scopes": [str],
                "scopeSelector": Record({"matchExpressions": [_SCOPE]}),
            }
        ),
        status=Record({"hard": QUANTITIES, "used": QUANTITIES}),
    ),
    "PersistentVolumeClaim": _object("spec", spec=CLAIM_SPEC, status=_STATUS),
    "PersistentVolume": _object("spec", spec=_VOLUME_SPEC, status=_STATUS),
    "StorageClass": _object(
        provisioner=str,
        volumeBindingMode=("Immediate", "WaitForFirstConsumer"),
        allowedTopologies=object,
    ),
    "PodDisruptionBudget": _object(
        spec=Record({"selector": SELECTOR}, unread="minAvailable maxUnavailable")
    ),
    "Service": _object(spec=Record({"selector": LABELS}, unread="ports type")),
    "ResourceClaimTemplate": _object(
        "spec", spec=Record({"metadata": METADATA, "spec": MapOf(object)}, ("spec",))
    ),
    "CSIStorageCapacity": Record({"metadata": METADATA}, ("metadata",), unread="capacity"),
}


def shape_of(kind: str) -> Record:
    return WORKLOADS.get(kind) or OTHERS.get(kind) or _object()
