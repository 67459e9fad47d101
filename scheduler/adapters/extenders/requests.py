"""The JSON that kube-scheduler sends: Go's field names as they are, and null for what is unused."""

from collections.abc import Callable, Sequence

import msgspec
from msgspec import Raw
from msgspec.json import encode

from scheduler.framework.extenders import Question
from scheduler.framework.post_filter import Plan
from scheduler.model.pod import Pod

Lookup = Callable[[str], bytes | None]  # an object's JSON by its key, unless it has gone


class _Object(msgspec.Struct, gc=False):
    """An object inside a request has no kind or apiVersion."""

    metadata: Raw
    spec: Raw = Raw(b"{}")
    status: Raw = Raw(b"{}")


_decode_object = msgspec.json.Decoder(_Object).decode


def embedded(json: Raw) -> bytes:
    """A copy of a pod's or a node's JSON, as a request has it."""
    return encode(_decode_object(json))


def about_nodes(question: Question, pod: bytes, node_json: Lookup) -> bytes:
    """For filter and prioritize."""
    if question.extender.node_cache_capable:
        return encode({"Pod": Raw(pod), "Nodes": None, "NodeNames": question.nodes})
    items = [Raw(json) for name in question.nodes if (json := node_json(name))]
    return encode({"Pod": Raw(pod), "Nodes": {"metadata": {}, "items": items}, "NodeNames": None})


def about_victims(question: Question, pod: bytes, pod_json: Lookup) -> bytes:
    def named(plan: Plan) -> Sequence[object]:
        return [{"UID": victim.uid} for victim in plan.victims]

    def whole(plan: Plan) -> Sequence[object]:
        return [Raw(json) for victim in plan.victims if (json := pod_json(victim.key))]

    is_cached = question.extender.node_cache_capable
    victims = {
        plan.node: {"Pods": pods, "NumPDBViolations": plan.budgets_broken}
        for plan in question.plans
        if (pods := named(plan) if is_cached else whole(plan))
    }
    return encode(
        {
            "Pod": Raw(pod),
            "NodeNameToVictims": None if is_cached else victims,
            "NodeNameToMetaVictims": victims if is_cached else None,
        }
    )


def to_bind(pod: Pod, node: str) -> bytes:
    names = {"PodName": pod.name, "PodNamespace": pod.namespace}
    return encode({**names, "PodUID": pod.uid, "Node": node})
