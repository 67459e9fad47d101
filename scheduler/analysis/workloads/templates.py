"""Whether applying a manifest changes a workload's pods, as far as a snapshot can tell."""

from copy import deepcopy

import msgspec

from scheduler.analysis.workloads.defaults import containers_of, set_defaults
from scheduler.analysis.workloads.fields import FieldError, checked
from scheduler.analysis.workloads.pod_shapes import TEMPLATE
from scheduler.model.pod import Pod, parse_pod
from scheduler.model.quantity import parse_nanos
from scheduler.model.snapshot import Document, dig

_JOB_LABELS = ("job-name", "controller-uid")
_CONTROLLERS_LABELS = frozenset(
    {
        *("pod-template-hash", "controller-revision-hash", "pod-template-generation"),
        *("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"),
        *(*_JOB_LABELS, *(f"batch.kubernetes.io/{name}" for name in _JOB_LABELS)),
        "batch.kubernetes.io/job-completion-index",
    }
)
_NAMED = ("priorityClassName", "runtimeClassName", "hostNetwork")


def has_same_template(applied: Document, stored: Document) -> bool:
    path = ("spec", "jobTemplate") if applied["kind"] == "CronJob" else ()
    try:
        new, old = (
            checked(dig(each, *path, "spec", "template"), TEMPLATE, "", strict=False)
            for each in (applied, stored)
        )
        return _essence(new) == _essence(old) and not _differs_unscrubbed(new, old)
    except (FieldError, ValueError, TypeError, OverflowError):  # the manifest's is reported later
        return False


def is_like(new: Pod, live: Pod) -> bool:
    """For when there is no stored template. What a webhook added looks like a change."""

    def essence(pod: Pod) -> tuple[object, ...]:
        is_pinned = pod.owner is not None and pod.owner.kind == "DaemonSet"
        return (
            (pod.images, pod.requests.amounts, pod.host_ports, pod.priority, pod.node_selector),
            (None if is_pinned else pod.affinity, pod.spread, pod.scheduler_name),
            {each for each in pod.tolerations if not each.key.startswith("node.kubernetes.io/")},
            {name: v for name, v in pod.labels.items() if name not in _CONTROLLERS_LABELS},
        )

    return essence(new) == essence(live) and new.node_name in ("", live.node_name)


def _essence(template: Document) -> tuple[object, ...]:
    """What both a manifest and a snapshot have, free of defaults and of ways to spell an amount."""
    spec = deepcopy(template["spec"])
    set_defaults(spec)
    labels = template.get("metadata", {}).get("labels", {})
    amounts = [
        (each.get("name"), side, {name: parse_nanos(v) for name, v in given.items()})
        for each in (spec, *(container for _, container in containers_of(spec)))
        for side in ("requests", "limits")
        if (given := dig(each, "resources", side))
    ]
    return (
        parse_pod(msgspec.json.encode({"metadata": {}, "spec": spec})),
        {name: value for name, value in labels.items() if name not in _CONTROLLERS_LABELS},
        [spec.get(name) or None for name in _NAMED],
        amounts,
    )


def _differs_unscrubbed(new: Document, old: Document) -> bool:
    """kubectl's output has more than a snapshot. Only what the stored one has can be compared."""
    pairs = [(dig(new, "metadata", "annotations"), dig(old, "metadata", "annotations"))]
    for (_, ours), (_, theirs) in zip(*(containers_of(e["spec"]) for e in (new, old)), strict=True):
        pairs.append((_invocation(ours), {n: v for n, v in _invocation(theirs).items() if v}))
    return any(
        ours[name] != theirs[name]
        for ours, theirs in pairs
        if ours and theirs
        for name in ours.keys() & theirs.keys()
    )


def _invocation(container: Document) -> Document:
    env = [(dig(each, "name"), dig(each, "value") or "") for each in container.get("env", ())]
    return {"command": container.get("command"), "args": container.get("args"), "env": env}
