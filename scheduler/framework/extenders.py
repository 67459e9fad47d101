"""An extender that Berth calls, what it is asked and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from scheduler.framework.post_filter import Plan
from scheduler.model.pod import Pod


@dataclass(frozen=True)
class ExtenderTls:
    insecure: bool = False
    server_name: str = ""
    cert_file: str = ""
    key_file: str = ""
    ca_file: str = ""
    cert_data: bytes = b""
    key_data: bytes = field(default=b"", repr=False)
    ca_data: bytes = b""


@dataclass(frozen=True, eq=False)
class Endpoint:
    """An empty verb is one that it does not serve."""

    name: str  # for messages: its URL, without credentials
    url_prefix: str = field(repr=False)
    filter_verb: str = ""
    prioritize_verb: str = ""
    preempt_verb: str = ""
    bind_verb: str = ""
    weight: int = 0
    ignorable: bool = False
    node_cache_capable: bool = False
    managed_resources: frozenset[str] = frozenset()
    timeout: float = 5.0
    tls: ExtenderTls | None = None

    def wants(self, pod: Pod) -> bool:
        managed = self.managed_resources
        return not managed or not managed.isdisjoint(pod.requests.extended)


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    extender: Endpoint
    verb: Literal["filter", "prioritize", "preempt"]
    pod: Pod
    nodes: Sequence[str] = ()  # for filter and prioritize
    plans: Sequence[Plan] = ()  # for preempt


class Screened(NamedTuple):
    """The reply to filter."""

    passing: Sequence[str]
    refused: Mapping[str, str]  # reasons by node, resolvable or not


class Scored(NamedTuple):
    """The reply to prioritize, unweighted. A host that was named twice has the sum."""

    scores: Mapping[str, int]


class Victims(NamedTuple):
    uids: tuple[str, ...]  # the most important first
    budgets_broken: int


class Approved(NamedTuple):
    """The reply to preempt."""

    victims: Mapping[str, Victims]  # by node


Reply = Screened | Scored | Approved
