"""The JSON of kube-scheduler's extender protocol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field
from msgspec.json import Decoder, encode

from scheduler.adapters.kube.errors import one_line
from scheduler.engine.extender.offer import Offer
from scheduler.engine.extender.verdicts import Screening
from scheduler.framework.extenders import Victims
from scheduler.model.kinds import NODE, POD
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.model.wire import ABSENT
from scheduler.server.errors import malformed, too_large
from scheduler.state.arrays import Ints

MAX_NODES = 100_000
MAX_OBJECTS = 500_000
MAX_POD_BYTES = 4 << 20
MAX_NAMES_BYTES = 32 << 20

T = TypeVar("T")
_Name = Annotated[str, Meta(min_length=1, max_length=253)]
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)


class _Message(Struct, rename="pascal", gc=False):
    """Go sends its field names as they are, and null for what is unused."""


class _NodeList(Struct, gc=False):
    items: Raw = ABSENT


class _Args(_Message):
    pod: Raw = ABSENT
    node_names: Raw = ABSENT
    nodes: _NodeList | None = None


class _PreemptionArgs(_Message):
    pod: Raw = ABSENT
    node_name_to_meta_victims: Raw = ABSENT
    node_name_to_victims: Raw = ABSENT


class BindArgs(_Message):
    pod_name: _Name
    pod_namespace: _Name
    node: _Name
    uid: _Name = field(name="PodUID")


class _NodeMetadata(Struct, gc=False):
    name: _Name


class _NamedNode(Struct, gc=False):
    metadata: _NodeMetadata


class _MetaPod(Struct, gc=False):
    uid: _Name = field(name="UID")


class _Uid(Struct, gc=False):
    uid: _Name


class _VictimPod(Struct, gc=False):
    metadata: _Uid

    @property
    def uid(self) -> str:
        return self.metadata.uid


class _MetaVictims(_Message):
    pods: list[_MetaPod] | None = None
    budgets_broken: _Count = field(default=0, name="NumPDBViolations")


class _FullVictims(_Message):
    pods: list[_VictimPod] | None = None
    budgets_broken: _Count = field(default=0, name="NumPDBViolations")


class _HostPriority(_Message):
    host: str
    score: int


_decode_args = Decoder(_Args).decode
_decode_preemption = Decoder(_PreemptionArgs).decode
_decode_bind = Decoder(BindArgs).decode
_decode_names = Decoder(list[str] | None).decode
_decode_named_nodes = Decoder(list[_NamedNode] | None).decode
_decode_items = Decoder(list[Raw]).decode
_decode_meta_victims = Decoder(dict[str, _MetaVictims] | None).decode
_decode_full_victims = Decoder(dict[str, _FullVictims] | None).decode


@dataclass(frozen=True)
class Question:
    pod: Pod
    offer: Offer
    whole_nodes: list[Raw] | None


class Survivors(NamedTuple):
    """The nodes that passed a filter, and the JSON of their names."""

    offer: Offer
    json: Raw


def read_question(body: bytes, *, annotations: bool, last: Survivors | None = None) -> Question:
    """For /filter and /prioritize. Names that are the `last` reply's need no second reading."""
    args = _read(_decode_args, body, "the body")
    pod = _read_pod(args.pod, annotations)
    if last is not None and args.node_names == last.json:
        return Question(pod, last.offer, None)
    if names := _read(_decode_names, _short(args.node_names, "NodeNames"), "NodeNames"):
        return Question(pod, Offer(_distinct(names)), None)
    listed = _few_objects(body, args.nodes.items if args.nodes else ABSENT)
    named = _read(_decode_named_nodes, listed, "Nodes.items")
    if not named:
        raise malformed("the request has no nodes: NodeNames and Nodes.items are null or empty")
    names, items = _distinct([node.metadata.name for node in named]), _decode_items(listed)

    def describe(position: int) -> Node:
        parse = NODE.parser(annotations=annotations)
        return _read(parse, items[position], f"Nodes.items[{position}]")

    return Question(pod, Offer(names, describe), items)


def read_preemption(body: bytes, *, annotations: bool) -> tuple[Pod, dict[str, Victims]]:
    args = _read(_decode_preemption, body, "the body")
    pod = _read_pod(args.pod, annotations)
    meta, full = "NodeNameToMetaVictims", "NodeNameToVictims"
    candidates: Mapping[str, _MetaVictims | _FullVictims] | None = _read(
        _decode_meta_victims, _short(args.node_name_to_meta_victims, meta), meta
    ) or _read(_decode_full_victims, _few_objects(body, args.node_name_to_victims), full)
    if not candidates:
        raise malformed(f"the request has no nodes: {meta} and {full} are null or empty")
    return pod, {
        node: Victims(tuple(each.uid for each in victims.pods or ()), victims.budgets_broken)
        for node in _distinct(list(candidates))
        if (victims := candidates[node])
    }


def read_bind(body: bytes) -> BindArgs:
    return _read(_decode_bind, body, "the body")


def filter_reply(question: Question, screening: Screening) -> tuple[bytes, Survivors | None]:
    """In the form that was asked in, since kube-scheduler reads only that one."""
    refused, survivors = dict(screening.refused), None
    reply: dict[str, Any] = {"Nodes": None, "NodeNames": None}
    if question.whole_nodes is None:
        offer = question.offer.only(screening.passing)
        reply["NodeNames"] = Raw(encode(offer.names))
        survivors = Survivors(offer, reply["NodeNames"]) if offer.names else None
    else:
        reply["Nodes"] = {"items": list(compress(question.whole_nodes, screening.passing.tolist()))}
    # Told that its nominated node is unresolvable, kube-scheduler would evict pods elsewhere too.
    node = screening.being_cleared
    reply["FailedNodes"] = {node: refused.pop(node)} if node else {}
    return encode({**reply, "FailedAndUnresolvableNodes": refused, "Error": ""}), survivors


def prioritize_reply(question: Question, grades: Ints) -> bytes:
    return encode(list(map(_HostPriority, question.offer.names, grades.tolist())))


def preemption_reply(accepted: Mapping[str, Victims]) -> bytes:
    candidates = {
        node: _MetaVictims(list(map(_MetaPod, victims.uids)), victims.budgets_broken)
        for node, victims in accepted.items()
    }
    return encode({"NodeNameToMetaVictims": candidates})


def error_reply(error: str) -> bytes:
    """For /filter and /bind, whose Error is shown on the pod."""
    return encode({"Error": error})


def _read(decode: Callable[[Any], T], json: bytes | Raw, what: str) -> T:
    try:
        return decode(json)
    except RecursionError:
        raise malformed(f"{what} is nested too deeply") from None
    except msgspec.ValidationError as error:
        raise malformed(f"{what} has the wrong shape: {one_line(str(error))}") from None
    except _UNREADABLE as error:
        raise malformed(f"{what} cannot be read: {one_line(str(error))}") from None


def _read_pod(json: Raw, annotations: bool) -> Pod:
    if json == ABSENT:
        raise malformed("the request has no Pod; its keys start with a capital letter")
    if len(json) > MAX_POD_BYTES:
        raise too_large("Pod is", f"{MAX_POD_BYTES:,} bytes")
    pod = _read(POD.parser(annotations=annotations), json, "Pod")
    if not pod.name:
        raise malformed("Pod has no metadata.name")
    return pod


def _short(json: Raw, what: str) -> Raw:
    """Small values take many times their length in memory once they are decoded."""
    if len(json) > MAX_NAMES_BYTES:
        raise too_large(f"{what} is", f"{MAX_NAMES_BYTES:,} bytes")
    return json


def _few_objects(body: bytes, json: Raw) -> Raw:
    if len(json) > MAX_NAMES_BYTES and body.count(b'"metadata"') > MAX_OBJECTS:
        raise too_large("the request is", f"{MAX_OBJECTS:,} objects")
    return json


def _distinct(names: list[str]) -> list[str]:
    if len(names) > MAX_NODES:
        raise too_large("the request is", f"{MAX_NODES:,} nodes")
    if len(set(names)) < len(names):
        raise malformed("the request lists a node twice")
    return names
