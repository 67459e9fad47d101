"""A preview of the engine, in the reference's terms."""

import json

import msgspec

from scheduler.engine.preview import Preview
from scheduler.framework.plugin import PodError
from tests.reference import grants
from tests.reference.decision import Answer, first_sentence
from tests.support.store import merged
from tests.support.watches import KINDS, parse

KIND_NAMES = {kind: kind_name for kind_name, kind in KINDS.items()}
REFUSALS = ("0/", "no nodes available")


def preview_of(engine, pod, now):
    try:
        return engine.preview(parse(pod), now)
    except PodError as error:
        return Preview(message=str(error))


def as_answer(preview, cluster):
    granted = grants.written(cluster, [_patched(cluster, edit) for edit in preview.edits])
    if preview.node:
        return Answer(preview.node, frozenset(preview.feasible), preview.scores, grants=granted)
    if not preview.message.startswith(REFUSALS):
        return Answer(failed=True, grants=granted)
    plan = preview.plan
    return Answer(
        feasible=frozenset(preview.feasible),
        refusal=first_sentence(preview.message),
        evict_on=plan and plan.node,
        victims=frozenset(pod.key for pod in plan.victims) if plan else frozenset(),
        grants=granted,
    )


def _patched(cluster, edit):
    obj = cluster.get(KIND_NAMES[edit.kind], edit.after.key)
    for patch in edit.patches:
        obj = merged(obj, json.loads(msgspec.json.encode(patch.body)))
    return obj
