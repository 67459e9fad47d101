"""The Jobs that wait for a member, in order of priority and then age.

Jobs that ask for the same are refused together, and are tried again only when room changes.
"""

import hashlib
import logging
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from scheduler.analysis.federation.choosing import Choice, Strategy, choose_in_steps
from scheduler.analysis.federation.copies import annotations_in, portable_spec
from scheduler.analysis.federation.site import Site
from scheduler.analysis.federation.steps import Place
from scheduler.framework.metrics import Histograms
from scheduler.live.federation.fleet import Fleet
from scheduler.model.federation.wishes import SELECTOR, parse_wishes
from scheduler.model.snapshot import Document
from scheduler.operators.federation.jobs.case import Case

log = logging.getLogger(__name__)

_MAX_OVERTAKEN = 20
_COSTLY_SECONDS, _REST_PER_SECOND_OF_WORK = 0.1, 20
_BUCKETS = (0.001, 0.005, 0.02, 0.1, 0.5, 2)

Reasons = dict[str, str]
_Choosing = Generator[None, None, Choice]


class _Shape(NamedTuple):
    of: Document  # the version of the Job that it was made from
    digest: bytes


class Line:
    def __init__(self, fleet: Fleet, strategy: Strategy) -> None:
        self._fleet, self._strategy = fleet, strategy
        self.priorities: dict[str, int] = {}  # by class; the default is under ""
        self.choice_seconds = Histograms(_BUCKETS)
        self._refused: dict[object, Reasons] = {}
        self._resting: dict[object, float] = {}  # costly refusals stand until then, whatever comes
        self._shapes: dict[str, _Shape] = {}
        self._has_news = False

    def room_changed(self) -> None:
        self._has_news = True

    def rank(self, case: Case) -> tuple[int, str, str]:
        metadata, name = case.job["metadata"], class_of(case.job)
        return -self.priorities.get(name, 0), metadata["creationTimestamp"], metadata["name"]

    def go_through(
        self, cases: Iterable[Case], now: float
    ) -> Iterator[tuple[Case, Reasons | None] | None]:
        """Gives each Job with its reasons, or with None if it now has a choice.

        The caller may let other things happen between two, and at a bare None.
        """
        if self._has_news or any(until <= now for until in self._resting.values()):
            self._resting = {key: until for key, until in self._resting.items() if until > now}
            self._refused = {key: self._refused[key] for key in self._resting}
            self._has_news = False
        waiting = sorted((case for case in cases if case.wait), key=self.rank)
        self._shapes = {c.uid: self._shapes[c.uid] for c in waiting if c.uid in self._shapes}
        ahead: dict[object, Case] = {}
        for case in waiting:
            if not _is_ready(case):
                if case.wait:
                    yield case, {}
                continue
            shunned = case.shuns_at(now)
            key = self._digest(case), *shunned.items()
            if key not in self._refused:
                began = time.monotonic()
                choice = yield from self._choose(case, shunned)
                self.choice_seconds[()].observe(spent := time.monotonic() - began)
                if not _is_ready(case) or (choice.site and not self._has(choice.site)):
                    continue
                if choice.site and self._has_news and self._is_owed(choice.site, ahead, now):
                    return
                if choice.site:
                    self._give(case, choice.site, choice)
                    yield case, None
                    continue
                self._refused[key] = choice.refusals
                if spent > _COSTLY_SECONDS:
                    self._resting[key] = now + spent * _REST_PER_SECOND_OF_WORK
            if len(ahead) < _MAX_OVERTAKEN and key not in self._resting:
                ahead.setdefault(key, case)
            yield case, self._refused[key]

    def _is_owed(self, site: Site, ahead: dict[object, Case], now: float) -> bool:
        """Room has come since the first in line were refused, and one of them can use it."""
        for case in filter(_is_ready, ahead.values()):
            shunned = case.shuns_at(now)
            try:
                next(self._try(case, [site], shunned))
            except StopIteration as end:  # a refusal would have paused it
                if end.value.site:
                    return True
        return False

    def _has(self, site: Site) -> bool:
        link = self._fleet.links.get(site.member.key)
        return link is not None and link.site is site

    def _choose(self, case: Case, shunned: Reasons) -> _Choosing:
        """A member that has let the Job down comes after all that have not."""
        sites = [link.site for link in self._fleet.links.values()]
        if len(case.shuns) > len(shunned):
            choice = yield from self._try(case, sites, case.shuns_at(0))
            if choice.site:
                return choice
        return (yield from self._try(case, sites, shunned))

    def _try(self, case: Case, sites: list[Site], shunned: Reasons) -> _Choosing:
        try:
            wishes = parse_wishes(annotations_in(case.job))
            return (yield from choose_in_steps(case.job, wishes, sites, self._strategy, shunned))
        except Exception as error:  # one odd Job must not stop the line
            log.exception("cannot choose a member for the Job %s", case.job["metadata"]["name"])
            return Choice(None, (), {site.member.key: f"Berth failed: {error!r}" for site in sites})

    def _give(self, case: Case, site: Site, choice: Choice) -> None:
        name = site.member.key
        if case.room:
            case.room.forget(case.uid)
        site.expect(case.uid, choice.seats)
        case.wait, case.room, case.choice = (
            None,
            site,
            Place(name, self._fleet.links[name].identity),
        )

    def _digest(self, case: Case) -> bytes:
        job, known = case.job, self._shapes.get(case.uid)
        if known is None or known.of is not job:
            spec = portable_spec(job)
            for container in spec["template"]["spec"]["containers"]:
                for name in ("command", "args", "env"):  # what the Jobs of a sweep differ in
                    with suppress(KeyError):
                        del container[name]
            asked = job["metadata"]["namespace"], annotations_in(job).get(SELECTOR), spec
            digest = hashlib.sha256(msgspec.json.encode(asked)).digest()
            known = self._shapes[case.uid] = _Shape(job, digest)
        return known.digest


def class_of(job: Document) -> str:
    return str(job["spec"]["template"]["spec"].get("priorityClassName", ""))


def _is_ready(case: Case) -> bool:
    return case.wait is not None and not case.wait.problem and not case.is_gone
