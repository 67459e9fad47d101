"""Members are ranked by their totals, which is cheap, and tried node by node in that order."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from msgspec.json import encode

from scheduler.analysis.federation.rehearsal import StandIn
from scheduler.analysis.federation.site import Site
from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.existing import workload_of_stored
from scheduler.model.errors import BerthError
from scheduler.model.federation.wishes import SELECTOR, Wishes
from scheduler.model.kinds import NAMESPACE
from scheduler.model.pod import parse_pod
from scheduler.model.requests import PODS
from scheduler.model.snapshot import KINDS, Document, Snapshot

# It refuses nothing that only a member could judge.
_LENIENT = Admission(Snapshot(0.0, missing=dict.fromkeys(KINDS, "unknown")))


class Strategy(Enum):
    SPREAD = "spread"
    PACK = "pack"


class Choice(NamedTuple):
    site: Site | None
    seats: Sequence[StandIn]  # for `Site.expect`
    refusals: dict[str, str]  # by member; of all, if none was chosen


def choose_in_steps(
    job: Document,
    wishes: Wishes,
    sites: Iterable[Site],
    strategy: Strategy,
    shunned: Mapping[str, str] | None = None,
) -> Generator[None, None, Choice]:
    """Changes nothing. `shunned` has the members that are out for this Job, and why.

    It pauses after each trial that fails, since one of thousands of pods may take a second.
    """
    namespace, refusals, eligible = job["metadata"]["namespace"], {}, []
    for site in sites:
        name = site.member.key
        if why := ineligibility(site, namespace, wishes) or (shunned or {}).get(name):
            refusals[name] = why
        else:
            eligible.append(site)
    asked = _asked_by(job) if len(eligible) > 1 else {}
    for site in sorted(eligible, key=lambda each: _rank(each, asked, wishes, strategy)):
        why = ineligibility(site, namespace, wishes)  # again, as time has passed
        seats, refusal = ((), why) if why else site.rehearse(job)
        if not refusal:
            return Choice(site, seats, refusals)
        refusals[site.member.key] = refusal
        yield
    return Choice(None, (), refusals)


def ineligibility(site: Site, namespace: str, wishes: Wishes) -> str:
    """Why the member may not have the Job, whatever room it has."""
    member = site.member
    if wishes.selector and not wishes.selector.matches(member.labels):
        return f"its labels do not match the Job's {SELECTOR}"
    if not member.admits(namespace):
        return f"it does not admit the namespace {namespace}"
    if why := member.problem or site.obstacle:
        return why
    if member.unschedulable:
        return "it is marked unschedulable"
    world = site.world
    if "Namespace" not in world.snapshot.missing and not world.cluster.get(NAMESPACE, namespace):
        return f"it has no namespace {namespace}"
    return ""


def _asked_by(job: Document) -> dict[str, int]:
    try:
        workload = workload_of_stored(job, _LENIENT)
    except BerthError:  # each member's trial says why
        return {}
    amounts = parse_pod(encode(workload.replica(0).pod)).requests.amounts
    return {name: amount * workload.count for name, amount in (*amounts, (PODS, 1))}


def _rank(
    site: Site, asked: Mapping[str, int], wishes: Wishes, strategy: Strategy
) -> tuple[bool, float, str]:
    """The lowest goes first."""
    site.settle()
    member, fullness = site.member, 0.0
    for resource, amount in asked.items():
        requested, offered = site.totals(resource)
        fullness = max(fullness, (requested + amount) / max(offered, 1))
    score = fullness / member.weight if strategy is Strategy.SPREAD else -fullness * member.weight
    return (
        bool(wishes.preference and not wishes.preference.matches(member.labels)),
        score,
        member.key,
    )
