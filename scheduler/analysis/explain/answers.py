"""What an explanation holds. These structs are the JSON that `berth explain -o json` prints."""

from typing import Any, Literal

import msgspec

MAX_NAMED = 20
"""A list of pods in the way stops here."""


class Part(msgspec.Struct, rename="camel", frozen=True):
    pass


class Rule(Part, frozen=True):
    """One rule that every node of a group fails."""

    plugin: str
    name: str  # short and free of numbers, such as "not enough CPU"
    detail: str  # such as "asks for 4 CPU; the most free is 3.2, on n7"
    pods_in_the_way: list[str] = []


class Group(Part, frozen=True):
    """The nodes that fail exactly these rules."""

    node_count: int
    nodes: list[str]
    rules: list[Rule]


class Survivors(Part, frozen=True):
    plugin: str
    passing: int  # this filter alone
    left: int  # after it and all before it


class Preemption(Part, frozen=True):
    helps: bool
    text: str
    node: str | None = None
    victims: list[str] = []


class Change(Part, frozen=True):
    action: Literal["patch", "create", "delete"]
    kind: str
    key: str  # `namespace/name`, or the name alone
    body: Any = None  # a JSON Patch, or the new object


class Step(Part, frozen=True):
    text: str


class Fix(Part, frozen=True):
    """With all of its steps the pod fits. With any one left out, or a unit smaller, it does not."""

    node: str
    steps: list[Step]
    changes: list[Change] = []  # all of the steps together


class Score(Part, frozen=True):
    plugin: str
    score: int  # from 0 to 100
    weight: int


class Ranked(Part, frozen=True):
    rank: int
    node: str
    total: int
    scores: list[Score]


class NodeUse(Part, frozen=True):
    """Sums over nodes that are too full for the pod, in millicores or bytes."""

    resource: str
    nodes: list[str]
    used: int
    requested: int  # by the pods that run
    allocatable: int


class PodUse(Part, frozen=True):
    resource: str
    used: int
    requested: int
    limit: int | None  # None if a container has none


class Refusal(Part, frozen=True):
    """Why a member cluster does not get a federated Job."""

    member: str
    reason: str


State = Literal["fits", "preempts", "blocked", "placed", "absent", "unknown"]


class Explanation(Part, frozen=True):
    subject: str  # such as "pod shop/web-1" or "deployment shop/web"
    state: State
    verdict: list[str]  # sentences, the dull causes first
    judged_by: str = ""
    node: str | None = None  # where it is, or would go
    node_count: int = 0
    fitting_count: int = 0
    groups: list[Group] = []  # the nearest to fitting first
    survivors: list[Survivors] = []
    preemption: Preemption | None = None
    fixes: list[Fix] = []  # the smallest first
    ranking: list[Ranked] = []
    caveats: list[str] = []  # what was not evaluated or could not be read
    node_use: list[NodeUse] = []
    pod_use: list[PodUse] = []
    member: str | None = None  # the cluster that a federated Job was sent to
    refusals: list[Refusal] = []


class Cause(Part, frozen=True):
    cause: str
    pod_count: int
    pods: list[str]  # all of them, the oldest first


class Stalled(Part, frozen=True):
    """A workload whose pods are not pending, since they cannot be created."""

    subject: str
    cause: str


class Overview(Part, frozen=True):
    causes: list[Cause]  # the commonest first
    stalled: list[Stalled] = []
    caveats: list[str] = []
    waiting_jobs: list[str] = []  # federated, and with no member; the oldest first
