"""The objects that group pods: namespaces, Services, controllers and disruption budgets."""

from collections.abc import Mapping
from typing import Any

import msgspec

from scheduler.model.annotations import parse_own_annotations
from scheduler.model.kind import Json
from scheduler.model.labels import (
    NOTHING,
    Labels,
    LabelSelector,
    Selector,
    compile_selector,
    parse_labels,
)
from scheduler.model.wire import ABSENT, Envelope, Int32, Metadata, Wire, decode_noting_unknown


class Namespace(msgspec.Struct, frozen=True, gc=False):
    key: str
    uid: str
    version: str
    labels: Labels
    annotations: Mapping[str, str]  # only Berth's own


class Selecting(msgspec.Struct, frozen=True, gc=False):
    """A Service or a controller. An empty selector selects nothing here."""

    key: str
    uid: str
    version: str
    namespace: str
    selector: Selector


class DisruptionBudget(Selecting, frozen=True):
    disruptions_allowed: int
    disrupted_pods: frozenset[str]  # names of pods that the allowance already accounts for


class _Spec(Wire, frozen=True):
    selector: msgspec.Raw = ABSENT


class _Status(Wire, frozen=True):
    disruptions_allowed: Int32 = 0
    disrupted_pods: dict[str, Any] | None = None


class _WireSelecting(Wire, frozen=True):
    metadata: Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


_decode = msgspec.json.Decoder(_WireSelecting).decode


def parse_namespace(json: Json) -> Namespace:
    meta = msgspec.json.decode(json, type=Envelope).metadata
    labels, annotations = parse_labels(bytes(meta.labels)), bytes(meta.annotations)
    return Namespace(
        meta.name, meta.uid, meta.resource_version, labels, parse_own_annotations(annotations)
    )


def parse_selecting_by_map(json: Json) -> Selecting:
    """A Service or ReplicationController, whose selector is a plain map."""
    source = _decode(json)
    selector = Selector.of(parse_labels(bytes(source.spec.selector)))
    return Selecting(*_common_fields(source, selector))


def parse_selecting(json: Json) -> Selecting:
    source = _decode(json)
    return Selecting(*_common_fields(source, _label_selector(source)))


def parse_disruption_budget(json: Json) -> DisruptionBudget:
    source = _decode(json)
    return DisruptionBudget(
        *_common_fields(source, _label_selector(source)),
        source.status.disruptions_allowed,
        frozenset(source.status.disrupted_pods or ()),
    )


def _label_selector(source: _WireSelecting) -> Selector:
    selector, _ = decode_noting_unknown(source.spec.selector, LabelSelector, "spec.selector")
    return compile_selector(selector, [])


def _common_fields(
    source: _WireSelecting, selector: Selector
) -> tuple[str, str, str, str, Selector]:
    meta = source.metadata
    selector = selector if selector.requirements else NOTHING
    return meta.key, meta.uid, meta.resource_version, meta.namespace, selector
