"""The MemberCluster resource."""

import msgspec

from scheduler.model.kind import Json, Kind
from scheduler.model.labels import Labels, parse_labels
from scheduler.model.wire import ABSENT, Metadata, Strict, Wire, decode_noting_unknown


class Member(msgspec.Struct, frozen=True):
    key: str
    uid: str = ""
    version: str = ""
    generation: int = 0
    labels: Labels = msgspec.field(default_factory=dict)
    secret_name: str = ""
    weight: int = 1
    namespaces: frozenset[str] | None = None  # any
    unschedulable: bool = False
    problem: str = ""

    def admits(self, namespace: str) -> bool:
        return self.namespaces is None or namespace in self.namespaces


class _Spec(Strict, frozen=True):
    secret_name: str = ""
    weight: int = 1
    namespaces: tuple[str, ...] | None = None
    unschedulable: bool = False


class _WireMember(Wire, frozen=True):
    metadata: Metadata
    spec: msgspec.Raw = ABSENT


def parse_member(json: Json) -> Member:
    source = msgspec.json.decode(json, type=_WireMember)
    meta = source.metadata
    found, problem = decode_noting_unknown(source.spec, _Spec, "spec")
    spec = found or _Spec()
    if not problem and spec.weight < 1:
        problem = f"its weight is {spec.weight}, and must be 1 or more"
    return Member(
        meta.name,
        meta.uid,
        meta.resource_version,
        meta.generation,
        parse_labels(bytes(meta.labels)),
        spec.secret_name,
        spec.weight,
        None if spec.namespaces is None else frozenset(spec.namespaces),
        spec.unschedulable,
        problem,
    )


MEMBER_CLUSTER = Kind("berth.dev/v1alpha1", "memberclusters", parse_member, optional=True)
