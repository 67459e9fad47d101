"""Which gang a pod says that it belongs to."""

import re
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

import msgspec

from scheduler.model.annotations import VOLCANO_GROUP_NAMES, VOLCANO_ROLE
from scheduler.model.gangs.wishes import MAX_SIZE, Wishes, parse_wishes
from scheduler.model.labels import Labels
from scheduler.model.wire import Owner

NAME, SIZE, LEADER = "berth.dev/gang", "berth.dev/gang-size", "berth.dev/gang-leader"
COSCHEDULING_LABEL = "scheduling.x-k8s.io/pod-group"

# How operators mark the pod without which the rest of a job is of no use.
_LEADER_LABELS = {
    "spark-role": ("driver",),
    "ray.io/node-type": ("head",),
    "training.kubeflow.org/job-role": ("master", "launcher"),
    "jobset.sigs.k8s.io/replicatedjob-name": ("launcher",),
    "leaderworkerset.sigs.k8s.io/worker-index": ("0",),
}
_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_.]{0,252}")
_COUNT = re.compile(r"\+?[0-9]{1,18}")
_SHOWN = 80


class Api(Enum):
    BERTH = "berth.dev"
    COSCHEDULING = "scheduling.x-k8s.io"
    VOLCANO = "scheduling.volcano.sh"


class GangKey(NamedTuple):
    api: str  # the value of an Api
    namespace: str
    name: str
    owner_uid: str = ""  # of a gang that is named for its controller

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class Membership(msgspec.Struct, frozen=True, gc=False):
    gang: GangKey
    size: int  # 0 where a PodGroup says it
    role: str
    is_leader: bool
    wishes: Wishes


def parse_membership(
    namespace: str, labels: Labels, annotations: Mapping[str, str], owner: Owner | None
) -> Membership | None:
    """Raises a ValueError that names what is malformed."""
    size, role = 0, annotations.get(VOLCANO_ROLE) or labels.get(VOLCANO_ROLE, "")
    if NAME in annotations or SIZE in annotations:
        gang, size = _own_gang(namespace, annotations, owner), _size(annotations)
    elif name := labels.get(COSCHEDULING_LABEL):
        gang = GangKey(Api.COSCHEDULING.value, namespace, name)
    elif source := next((each for each in VOLCANO_GROUP_NAMES if annotations.get(each)), None):
        gang = GangKey(Api.VOLCANO.value, namespace, _name(annotations, source))
    else:
        return None
    return Membership(gang, size, role, _is_leader(labels, annotations), parse_wishes(annotations))


def _own_gang(namespace: str, annotations: Mapping[str, str], owner: Owner | None) -> GangKey:
    if NAME in annotations:
        return GangKey(Api.BERTH.value, namespace, _name(annotations, NAME))
    if owner is None:
        raise ValueError(f"it has the annotation {SIZE} and no controller, so it needs {NAME} too")
    return GangKey(Api.BERTH.value, namespace, owner.name, owner.uid)


def _name(annotations: Mapping[str, str], source: str) -> str:
    if not _NAME.fullmatch(name := annotations[source].strip()):
        raise ValueError(f"its annotation {source} is {name[:_SHOWN]!r}, which is not a name")
    return name


def _size(annotations: Mapping[str, str]) -> int:
    if SIZE not in annotations:
        raise ValueError(f"it has the annotation {NAME}, and lacks {SIZE}")
    text = annotations[SIZE].strip()
    if not _COUNT.fullmatch(text) or not 1 <= int(text) <= MAX_SIZE:
        shown = text[:_SHOWN]
        raise ValueError(f"its annotation {SIZE} is {shown!r}, not a count from 1 to {MAX_SIZE:,}")
    return int(text)


def _is_leader(labels: Labels, annotations: Mapping[str, str]) -> bool:
    if (said := annotations.get(LEADER)) is None:
        return any(labels.get(label) in values for label, values in _LEADER_LABELS.items())
    if (word := said.strip().lower()) not in ("true", "false"):
        raise ValueError(f"its annotation {LEADER} is {said[:_SHOWN]!r}, not true or false")
    return word == "true"
