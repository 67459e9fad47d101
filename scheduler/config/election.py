"""The `leaderElection` block."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from scheduler.config.findings import Findings, quote
from scheduler.config.schema import BERTH, DEFAULT_SCHEDULER, LeaderElectionSpec

UPSTREAM_LEASE = ("kube-system", "kube-scheduler")
DURATION, RENEW_DEADLINE, RETRY_PERIOD = 15.0, 10.0, 2.0

_PATH = "leaderElection"
_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_RETRY_JITTER = 1.2


@dataclass(frozen=True)
class LeaderElection:
    """The Lease to hold. Times are in seconds."""

    namespace: str
    name: str
    duration: float
    renew_deadline: float
    retry_period: float


def resolve_election(
    spec: LeaderElectionSpec, scheduler_names: Sequence[str], findings: Findings
) -> LeaderElection | None:
    if not spec.leader_elect:
        return None
    election = LeaderElection(
        namespace=spec.resource_namespace,
        name=spec.resource_name or default_lease_name(scheduler_names),
        duration=spec.lease_duration or DURATION,
        renew_deadline=spec.renew_deadline or RENEW_DEADLINE,
        retry_period=spec.retry_period or RETRY_PERIOD,
    )
    if not findings.has_mistakes_under(_PATH):
        _check_times(election, findings)
    _check_names(election, findings)
    if spec.resource_lock != "leases":
        findings.refuse(f"{_PATH}.resourceLock", f"must be leases, not {quote(spec.resource_lock)}")
    shares_lease = (election.namespace, election.name) == UPSTREAM_LEASE
    if shares_lease and DEFAULT_SCHEDULER not in scheduler_names:
        findings.notice(
            f"{_PATH}.resourceName",
            f"this is kube-scheduler's own Lease, but no profile is {DEFAULT_SCHEDULER}: only one "
            "of the two schedulers will run. Remove the field to give Berth a Lease of its own",
        )
    return election


def heartbeat_lease(spec: LeaderElectionSpec, scheduler_names: Sequence[str]) -> tuple[str, str]:
    """Where Berth publishes without an election. Others may hold one on the usual Lease."""
    name = spec.resource_name or default_lease_name(scheduler_names)
    return spec.resource_namespace, f"{name}-config"


def default_lease_name(scheduler_names: Sequence[str]) -> str:
    """Whoever serves the same pods must compete for the same Lease, and nobody else."""
    if DEFAULT_SCHEDULER in scheduler_names:
        return UPSTREAM_LEASE[1]
    if BERTH in scheduler_names:
        return BERTH
    name = unicodedata.normalize("NFC", scheduler_names[0])[:200].lower()
    return "-".join([BERTH, *re.findall("[a-z0-9]+", name)])


def _check_times(election: LeaderElection, findings: Findings) -> None:
    if election.retry_period < 0:
        findings.refuse(f"{_PATH}.retryPeriod", "must be positive")
    if election.renew_deadline <= _RETRY_JITTER * election.retry_period:
        findings.refuse(
            f"{_PATH}.renewDeadline",
            f"must be more than {_RETRY_JITTER} times retryPeriod ({election.retry_period:g}s)",
        )
    elif election.renew_deadline < 0:
        findings.refuse(f"{_PATH}.renewDeadline", "must be positive")
    if election.duration <= election.renew_deadline:
        findings.refuse(
            f"{_PATH}.leaseDuration",
            f"must be longer than renewDeadline ({election.renew_deadline:g}s)",
        )
    elif not 1 <= election.duration < 2**31:
        findings.refuse(f"{_PATH}.leaseDuration", f"a Lease lasts from 1s to {2**31 - 1}s")


def _check_names(election: LeaderElection, findings: Findings) -> None:
    if len(election.name) > 253 or not re.fullmatch(rf"{_LABEL}(?:\.{_LABEL})*", election.name):
        findings.refuse(
            f"{_PATH}.resourceName",
            f"{quote(election.name)} cannot name a Lease; use lower case, digits, '-' and '.'",
        )
    if why := why_no_namespace(election.namespace):
        findings.refuse(f"{_PATH}.resourceNamespace", why)


def why_no_namespace(name: str) -> str:
    if len(name) <= 63 and re.fullmatch(_LABEL, name):
        return ""
    return f"{quote(name)} cannot name a namespace; use lower case, digits and '-'"
