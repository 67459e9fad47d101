"""Topology spread constraints."""

from functools import lru_cache
from typing import Literal

import msgspec

from scheduler.model.labels import LabelSelector, Selector, compile_selector
from scheduler.model.wire import Int32, Strict, decode_noting_unknown

MAX_CONSTRAINTS = 64  # of a pod; the work grows with their square

Policy = Literal["Honor", "Ignore"]


class TopologySpreadConstraint(Strict, frozen=True):
    """A constraint as it is written, in a pod or in the configuration."""

    max_skew: Int32
    topology_key: str
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: Int32 | None = None
    node_affinity_policy: Policy | None = None
    node_taints_policy: Policy | None = None
    match_label_keys: tuple[str, ...] = ()


class Spread(msgspec.Struct, frozen=True, cache_hash=True, gc=False):
    """A constraint with its defaults filled in."""

    selector: Selector
    topology_key: str
    max_skew: int
    required: bool
    min_domains: int
    honours_affinity: bool
    honours_taints: bool
    match_label_keys: tuple[str, ...]


def compile_spread(source: TopologySpreadConstraint, problems: list[str]) -> Spread:
    return Spread(
        selector=compile_selector(source.label_selector, problems),
        topology_key=source.topology_key,
        max_skew=source.max_skew,
        required=source.when_unsatisfiable == "DoNotSchedule",
        min_domains=source.min_domains or 1,
        honours_affinity=source.node_affinity_policy != "Ignore",
        honours_taints=source.node_taints_policy == "Honor",
        match_label_keys=source.match_label_keys,
    )


@lru_cache(maxsize=2048)
def parse_spread(json: bytes) -> tuple[tuple[Spread, ...], str]:
    """A pod's constraints, and what Berth cannot evaluate in them."""
    sources, unknown = decode_noting_unknown(
        json, tuple[TopologySpreadConstraint, ...], "spec.topologySpreadConstraints"
    )
    if sources and len(sources) > MAX_CONSTRAINTS:
        return (), f"it has more than the limit of {MAX_CONSTRAINTS} topologySpreadConstraints"
    problems = [unknown] if unknown else []
    constraints = tuple(compile_spread(source, problems) for source in sources or ())
    return constraints, problems[0] if problems else ""
