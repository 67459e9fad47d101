"""What is known of a Job: from the watches, to see if there is work, or afresh, to do it."""

import math
from dataclasses import replace

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import Unreachable
from scheduler.analysis.federation.choosing import ineligibility
from scheduler.analysis.federation.copies import has_run, is_copy_of
from scheduler.analysis.federation.standing import is_lost, is_named, is_stripped, record_in
from scheduler.analysis.federation.steps import Place, Situation
from scheduler.live.federation.fleet import Fleet
from scheduler.live.federation.link import Link
from scheduler.model.federation.record import Record
from scheduler.model.federation.wishes import Wishes
from scheduler.model.snapshot import Document
from scheduler.operators.federation.jobs import api
from scheduler.operators.federation.jobs.case import Case

_MOMENT_SECONDS = 3.0


def client_of(link: Link | None, identity: str) -> ApiClient:
    """Asked anew after each wait: the member's Secret may by now lead to another cluster."""
    if link is None or link.client is None or link.identity != identity:
        raise Unreachable("the member is not connected")
    return link.client


class Surveyor:
    def __init__(self, hub: ApiClient, fleet: Fleet, start_timeout: float) -> None:
        self._hub, self._fleet, self.start_timeout = hub, fleet, start_timeout
        self.hub_identity = ""

    def link_of(self, record: Record | None) -> Link | None:
        """A cluster is known by its identity, since a name can be given to another."""
        if record is None or not record.member:
            return None
        named = self._fleet.links.get(record.member)
        if named and named.identity in (record.identity, ""):
            return named
        links = self._fleet.links.values()
        return next((each for each in links if each.identity == record.identity != ""), None)

    def recall(self, case: Case) -> Situation:
        job, now, record = case.job, self._hub.now(), record_in(case.job)
        case.was_sent |= bool(record and record.copy_uid)
        others = self._others(record)
        found = ((place, self._own(link.copies.get(case.uid), case)) for place, link in others)
        seen = Situation(
            job,
            now,
            self.start_timeout,
            case.choice,
            case.was_sent,
            is_claimed=record is not None and record == case.claim,
            hub=self.hub_identity,
            elsewhere=[(place, copy) for place, copy in found if copy],
            unheard=[name for name, link in self._fleet.links.items() if not link.is_current],
        )
        return self._with_member(seen, case, record) if record and record.member else seen

    async def read(self, case: Case) -> Situation:
        """The hub's Job must have been read just before."""
        seen, record = self.recall(case), record_in(case.job)
        if record and record.member and seen.silent_seconds is None:
            client = client_of(self.link_of(record), record.identity)
            copy = self._own(await api.read(client, seen.job), case)
            # Whether a lost copy had started is known only once the watch has shown its end.
            seen = replace(seen, copy=copy or (seen.copy if record.copy_uid else None))
            if is_lost(seen.copy, record):
                # In this order, a pod that runs between the two is not missed.
                has_orphans = await api.has_pod(client, seen.job, api.UNFINISHED)
                bound = int(await api.has_pod(client, seen.job, api.BOUND))
                seen = replace(seen, has_orphans=has_orphans, bound=bound)
        if record and record.copy_uid:
            return seen
        suspects = [place for place, _ in seen.elsewhere]
        if is_stripped(seen.job, was_sent=case.was_sent):
            suspects = [place for place, _ in self._others(record)]
        elsewhere = []
        for place in suspects:
            client = client_of(self._fleet.links.get(place.member), place.identity)
            if copy := self._own(await api.read(client, seen.job), case):
                elsewhere.append((place, copy))
        return replace(seen, elsewhere=elsewhere)

    def _with_member(self, seen: Situation, case: Case, record: Record) -> Situation:
        link = self.link_of(record)
        if link is None or not link.is_current:
            case.idle_at = -math.inf
        if link is None:
            case.orphaned_at = case.orphaned_at or seen.now
            return replace(seen, silent_seconds=seen.now - case.orphaned_at, is_registered=False)
        case.orphaned_at = None
        if not link.is_current:
            return replace(seen, silent_seconds=link.silent_seconds)
        copy, bound = self._own(link.copies.get(case.uid), case), link.site.bound(case.uid)
        if bound or copy:
            case.idle_at = -math.inf if bound or (copy and has_run(copy)) else seen.now
        was_idle = copy is None and seen.now - case.idle_at < _MOMENT_SECONDS
        namespace = seen.job["metadata"]["namespace"]
        barred = "" if record.copy_uid else ineligibility(link.site, namespace, Wishes())
        admits = link.site.member.admits(namespace)
        return replace(
            seen, copy=copy, bound=bound, was_idle=was_idle, barred=barred, admits=admits
        )

    def _others(self, record: Record | None) -> list[tuple[Place, Link]]:
        own = record.identity if record and record.member else None
        links = self._fleet.links.items()
        return [(Place(n, k.identity), k) for n, k in links if k.is_current and k.identity != own]

    def _own(self, found: Document | None, case: Case) -> Document | None:
        if found and is_copy_of(found, case.uid, self.hub_identity):
            return found
        return found if found and is_named(found, case.job) else None
