"""Remedies, as the changes that a program can apply."""

from collections.abc import Iterator
from typing import Any

from scheduler.analysis.explain.answers import Change
from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.remedy import Draft, Remedy
from scheduler.model.snapshot import QUEUE_KIND, Document, key_of


def changes_of(case: Case, remedies: list[Remedy]) -> list[Change]:
    draft, changes = Draft(case, remedies), []
    if patch := list(_differences(case.document, draft.pod, "")):
        changes.append(Change("patch", "Pod", case.pod.key, patch))
    changes += [_writing(draft, "Node", name, node) for name, node in draft.nodes.items()]
    changes += [_writing(draft, each["kind"], key_of(each), each) for each in draft.companions]
    changes += [_writing(draft, QUEUE_KIND, name, each) for name, each in draft.queues.items()]
    return changes + [Change("delete", "Pod", key) for key in dict.fromkeys(draft.removed_pods)]


def _writing(draft: Draft, kind: str, key: str, document: Document) -> Change:
    if (old := draft.snapshot.get(kind, key)) is None:
        return Change("create", kind, key, document)
    return Change("patch", kind, key, list(_differences(old, document, "")))


def _differences(old: Any, new: Any, path: str) -> Iterator[Document]:
    """A JSON Patch. It reaches into lists, so that what a snapshot leaves out is not touched."""
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            inner = f"{path}/{name.replace('~', '~0').replace('/', '~1')}"
            if name not in new:
                yield {"op": "remove", "path": inner}
            elif name not in old:
                yield {"op": "add", "path": inner, "value": new[name]}
            else:
                yield from _differences(old[name], new[name], inner)
    elif isinstance(old, list) and isinstance(new, list) and new[: len(old)] == old:
        yield from ({"op": "add", "path": f"{path}/-", "value": each} for each in new[len(old) :])
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, f"{path}/{at}")
    else:
        yield {"op": "replace", "path": path, "value": new}
