"""Judges the gangs in a history. It shares no code with Berth."""

from collections import defaultdict
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from e2e.chaos.checker import STRANDED, Pod, Violation, objections

PARTLY_BOUND, RELEASED_EARLY = KINDS = ("gang left partly bound", "gang released without cause")
SIZE, TIMEOUT = 3, 2
# A failed release is repeated after 10 s, a bind's backoff is as long, and faults delay both.
GRACE = 30
_STEADY_SECONDS = 1.5


class Renewal(NamedTuple):
    """Of the Lease, which is the history's clock."""

    moment: int
    holder: str
    seconds: float


class Spell(NamedTuple):
    """The moments between which a gang was partly bound."""

    gang: str
    first: int
    last: int


def is_partly_bound(members):
    return 0 < sum(bool(each.node) and not each.evicted for each in members) < SIZE


def _by_gang(pods):
    members = defaultdict(list)
    for pod in pods.values():
        if pod.gang:
            members[pod.gang].append(pod)
    return members


def unsettled(nodes, pods, allows):
    """What may not be so at rest."""
    violations = []
    for gang, members in _by_gang(pods).items():
        if is_partly_bound(members):
            violations.append(Violation(PARTLY_BOUND, f"{gang}, at the end"))
        elif not any(p.node for p in members) and _seats(nodes, pods, members, allows) >= SIZE:
            violations.append(Violation(STRANDED, f"gang {gang}"))
    return violations


def _seats(nodes, pods, members, allows):
    there = {
        node: [p for p in pods.values() if (p.node or p.nominated) == node.name] for node in nodes
    }
    seated = {node: [] for node in nodes}
    for pod in members:
        roomy = (n for n in nodes if not any(objections(pod, n, there[n])))
        if node := next((n for n in roomy if allows(pod.name, n.name, seated[n])), None):
            there[node].append(pod)
            seated[node].append(pod.name)
    return sum(map(len, seated.values()))


def check(nodes, changes, allows=lambda *_: True):
    """`changes` are of pods and Leases. The last state must be one at rest."""
    pods, since, spells, releases, renewals = {}, {}, [], [], []
    for moment, (resource, name, stored) in enumerate(changes):
        if resource == "leases" and stored and stored["spec"].get("holderIdentity"):
            time = datetime.fromisoformat(stored["spec"]["renewTime"]).timestamp()
            renewals.append(Renewal(moment, stored["spec"]["holderIdentity"], time))
        if resource != "pods":
            continue
        before, pod = pods.pop(name, None), stored and Pod.of(stored)
        if pod:
            pods[name] = pod
        if not (gang := (pod or before).gang):
            continue
        if pod and pod.evicted and not (before and before.evicted):
            releases.append((moment, pod))
        if is_partly_bound(_by_gang(pods)[gang]):
            since.setdefault(gang, moment)
        elif gang in since:
            spells.append(Spell(gang, since.pop(gang), moment))
    spells += [Spell(gang, first, len(changes)) for gang, first in since.items()]
    violations = [
        Violation(PARTLY_BOUND, f"{each.gang}, for {seconds:.0f} s under one leader")
        for each in spells
        if (seconds := _longest_reign(each, renewals)) > TIMEOUT + GRACE
    ]
    for moment, pod in releases:
        # A release may land late, so any earlier spell counts.
        earlier = (each for each in spells if each.gang == pod.gang and each.first < moment)
        if not any(_at_most(e.first, min(e.last, moment), renewals) >= TIMEOUT for e in earlier):
            violations.append(Violation(RELEASED_EARLY, pod.name))
    return violations + unsettled(nodes, pods, allows), len(releases)


def _at_most(first, last, renewals):
    began = max((each.seconds for each in renewals if each.moment < first), default=0)
    ended = min((each.seconds for each in renewals if each.moment > last), default=float("inf"))
    return ended - began


def _longest_reign(spell, renewals):
    """A new leader starts the clock again, and one that cannot renew cannot act."""
    longest = reign = 0
    for old, new in pairwise(each for each in renewals if spell.first < each.moment < spell.last):
        gap = new.seconds - old.seconds
        reign = reign + gap if old.holder == new.holder and gap < _STEADY_SECONDS else 0
        longest = max(longest, reign)
    return longest
