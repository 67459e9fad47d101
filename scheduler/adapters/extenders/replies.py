"""An extender's replies, read as Go reads them: keys in any case, and null for a zero value.

Each reader raises a CallError for a reply that cannot be used.
"""

import json
from collections.abc import Callable, Set
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw

from scheduler.adapters.extenders.errors import CallError, DeclinedError
from scheduler.adapters.kube.errors import one_line
from scheduler.framework.extenders import Approved, Question, Scored, Screened, Victims
from scheduler.model.wire import Int64

_UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)
_MAX_REASON = 300

UidsOn = Callable[[str], Set[str]]  # the pods on a node, by its name


class _Score(msgspec.Struct, gc=False):
    host: str | None = None
    score: Int64 | None = None


class _Fields:
    """One JSON object. A value is decoded only on request, since a whole node is large."""

    def __init__(self, json: Raw, what: str) -> None:
        fields = _decode(json, dict[str, Raw] | None, what) or {}
        self._values = {name.lower(): value for name, value in fields.items()}

    def get(self, name: str, shape: Any) -> Any:
        value = self._values.get(name.lower())
        return None if value is None else _decode(value, shape | None, name)

    def within(self, name: str) -> "_Fields":
        return _Fields(self._values.get(name.lower(), Raw(b"null")), name)

    def each(self, name: str) -> list["_Fields"]:
        return [_Fields(item, name) for item in self.get(name, list[Raw]) or ()]


def read_filter(body: bytes, question: Question) -> Screened:
    reply = _unless_declined(body)
    names = reply.get("NodeNames", list[str]) if question.extender.node_cache_capable else None
    if names is None:
        nodes = reply.within("Nodes").each("items")
        names = [node.within("metadata").get("name", str) or "" for node in nodes]
    offered, passing = set(question.nodes), dict.fromkeys(names)
    for name in passing:
        if name not in offered:
            raise _not_offered(name)
    reasons: dict[str, str | None] = {}
    for field in ("FailedNodes", "FailedAndUnresolvableNodes"):
        reasons |= reply.get(field, dict[str, str | None]) or {}
    harmless = cache(one_line)
    refused = {
        name: text
        for name, reason in reasons.items()
        if name in offered and name not in passing
        if (text := harmless((reason or "")[:_MAX_REASON]))
    }
    return Screened(list(passing), refused)


def read_prioritize(body: bytes, question: Question) -> Scored:
    offered = set(question.nodes)
    scores: dict[str, int] = {}
    # In one pass, since there is an entry for each node.
    entries = _decode(_first_value(body), list[dict[str, Any] | None] | None, "the list of scores")
    folded = [{name.lower(): each[name] for name in each} for each in entries or () if each]
    for entry in _decode(Raw(msgspec.json.encode(folded)), list[_Score], "a Host or Score"):
        if entry.host in offered:
            scores[entry.host] = scores.get(entry.host, 0) + (entry.score or 0)
    return Scored(scores)


def read_preempt(body: bytes, question: Question, uids_on: UidsOn) -> Approved:
    field = "NodeNameToMetaVictims"
    by_node = _Fields(_first_value(body), "the body").get(field, dict[str, Raw]) or {}
    proposed = {plan.node: {victim.uid for victim in plan.victims} for plan in question.plans}
    approved = {}
    for node, item in by_node.items():
        if node not in proposed:
            raise _not_offered(node)
        entry = _Fields(item, field)
        uids = tuple(dict.fromkeys(pod.get("UID", str) or "" for pod in entry.each("Pods")))
        if (added := set(uids) - proposed[node]) and (unknown := added - uids_on(node)):
            raise CallError(f"it names the victim {min(unknown)[:80]!r}, which is not on {node}")
        if uids:
            approved[node] = Victims(uids, entry.get("NumPDBViolations", Int64) or 0)
        elif not question.extender.ignorable:
            raise CallError(f"it names no victim on {node}")
    return Approved(approved)


def read_bind(body: bytes) -> None:
    _unless_declined(body)


def _unless_declined(body: bytes) -> _Fields:
    reply = _Fields(_first_value(body), "the body")
    if error := reply.get("Error", str):
        raise DeclinedError(error)
    return reply


def _not_offered(node: str) -> CallError:
    return CallError(f"it names the node {node[:253]!r}, which it was not offered")


def _first_value(body: bytes) -> Raw:
    """Go ignores whatever follows it."""
    try:
        return msgspec.json.decode(body, type=Raw)
    except _UNREADABLE:
        text = body.decode(errors="replace").lstrip()
    try:
        return Raw(text[: json.JSONDecoder().raw_decode(text)[1]].encode())
    except _UNREADABLE:
        found = f"starts with {text[:40]!r}" if text else "is empty"
        raise CallError(f"its reply is not JSON: it {found}") from None


def _decode(json: Raw, shape: Any, what: str) -> Any:
    try:
        return _decoder(shape)(json)
    except _UNREADABLE as error:
        raise CallError(f"in its reply, {what} has the wrong shape: {error}") from None


@cache
def _decoder(shape: Any) -> Callable[[Raw], Any]:
    return msgspec.json.Decoder(shape).decode
