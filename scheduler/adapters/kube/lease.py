"""Leader election on a Lease, by client-go's rules, so either may contend with the other."""

import asyncio
import logging
import math
import random
import socket
import time
import uuid
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, NoReturn
from urllib.parse import quote

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError, OutcomeUnknown, Refused, one_line
from scheduler.adapters.kube.outage import Outage
from scheduler.model.annotations import PUBLISHED_CONFIGURATION
from scheduler.model.errors import BerthError

log = logging.getLogger(__name__)

SETTLED = "berth.dev/settled"
"""Marks one release as settled. It repeats the record's renewTime, because client-go keeps
annotations: a bare flag would outlive the term of a kube-scheduler that led in between."""

_LONGEST_PAUSE_SECONDS = 1.0
_UNPUBLISHED_SECONDS = 60.0
_OBJECTIONS = (400, 403, 413, 422)  # what admission answers

_Record = dict[str, Any]  # Whole, so that a PUT keeps the fields that Berth does not know.


class LeaseLost(BerthError):
    """Someone else may be leading by now."""


def new_identity() -> str:
    return f"{socket.gethostname()}_{uuid.uuid4()}"


class Lease:
    """One term of leadership: `acquire`, run `keep` as a task, cancel it, `release`.

    Times are in seconds. `identity` must be unique to this process. Renewals carry `publication`,
    unless they succeed only without it.
    """

    def __init__(
        self,
        client: ApiClient,
        *,
        namespace: str,
        name: str,
        identity: str,
        duration: float,
        renew_deadline: float,
        retry_period: float,
        publication: str | None = None,
    ) -> None:
        if not (identity and duration > renew_deadline > retry_period > 0):
            raise BerthError(
                "leader election needs an identity, and "
                "leaseDuration > renewDeadline > retryPeriod > 0"
            )
        self._client = client
        self.name = name
        self.has_contended = asyncio.Event()
        self.has_stood_by = False
        self._identity = identity
        self._duration = duration
        self._renew_deadline = renew_deadline
        self._retry_period = retry_period
        self._label = one_line(f"the Lease {namespace}/{name}")
        self._collection = leases_in(namespace)
        self._path = f"{self._collection}/{quote(name, '')}"
        self._record: _Record = {}
        self._changed_at = -math.inf
        self._held_until = -math.inf
        self._publication = publication
        self._unpublished_until = -math.inf

    @property
    def held(self) -> bool:
        return time.monotonic() < self._held_until

    async def acquire(self) -> bool:
        """Waits to lead. True if no earlier leader can have a bind in flight."""
        outage = Outage(f"contend for {self._label}")
        has_answered = False
        while True:
            try:
                settled = await self._try_to_acquire()
            except ApiError as error:
                lost_race = isinstance(error, Refused) and error.code == 409
                if not lost_race:
                    if not has_answered or _needs_permission(error):
                        outage.raise_unless_passing(error)
                    outage.report(error)
            else:
                has_answered = True
                outage.end()
                self.has_contended.set()
                if settled is not None:
                    log.info("leading, as the holder of %s", self._label)
                    return settled
            self.has_stood_by = True
            await asyncio.sleep(self._pause_while_standing_by())

    async def keep(self) -> NoReturn:
        """Renews until cancelled, or raises LeaseLost."""
        outage = Outage(f"renew {self._label}")
        cause = "this process was paused or starved"
        pause = 0.0 if self._publication else self._retry_period
        while True:
            await asyncio.sleep(min(pause, self._time_left()))
            pause = self._retry_period
            if not self.held:
                raise LeaseLost(
                    f"lost {self._label}: not renewed for {self._renew_deadline:g} s: {cause}"
                )
            try:
                await self._renew()
            except ApiError as error:
                cause = str(error)
                outage.report(error)
            else:
                cause = "this process was paused or starved"
                outage.end()

    async def release(self, settled: bool) -> None:
        """Lets a standby take over at once. On failure the Lease simply expires."""
        self._held_until = -math.inf
        if _holder(self._record) != self._identity:
            return
        now = timestamp()
        spec = {"holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": now}
        marks = {SETTLED: now} if settled else {}
        # It stays, to tell which names have lost their scheduler.
        if (
            published := self._record["metadata"]
            .get("annotations", {})
            .get(PUBLISHED_CONFIGURATION)
        ):
            marks[PUBLISHED_CONFIGURATION] = published
        try:
            await self._update_own(spec, marks)
        except (ApiError, LeaseLost) as error:
            log.warning("could not release %s: %s", self._label, error)

    def _pause_while_standing_by(self) -> float:
        """Shorter than client-go's, and never past the expiry: each second here is an outage."""
        pause = min(self._retry_period, _LONGEST_PAUSE_SECONDS) * random.uniform(0.8, 1)
        left = self._expiry() - time.monotonic()
        return min(pause, left) if left > 0 else pause

    def _expiry(self) -> float:
        duration: int = self._record.get("spec", {}).get("leaseDurationSeconds", 0)
        return self._changed_at + duration

    async def _try_to_acquire(self) -> bool | None:
        """None while someone else leads."""
        previous = _holder(self._record)
        if not await self._fetch():
            return await self._create()
        spec, holder = self._record["spec"], _holder(self._record)
        if holder and holder != self._identity and self._is_running(holder, previous):
            return None
        mark = self._record["metadata"].get("annotations", {}).get(SETTLED)
        settled = not holder and mark is not None and mark == spec.get("renewTime")
        transitions = spec.get("leaseTransitions", 0) + (holder != self._identity)
        sent_at = time.monotonic()
        await self._put(self._claim(transitions))
        self._held_until = sent_at + self._renew_deadline
        return settled

    async def _create(self) -> bool | None:
        # Deleting a Lease does not stop its holder, so one that we have seen must run out first.
        holder = _holder(self._record)
        if holder and self._is_running(holder, holder):
            return None
        is_new = not self._record
        sent_at = time.monotonic()
        record = {"metadata": {"name": self.name}, "spec": self._claim(0)}
        await self._call("POST", self._collection, record)
        # Creating and updating are separate permissions; better to find out before leading.
        await self._put({"renewTime": timestamp()})
        self._held_until = sent_at + self._renew_deadline
        return is_new

    def _is_running(self, holder: str, previous: str) -> bool:
        """Judged by our own clock alone, since the holder's may be wrong."""
        if holder != previous:
            log.info("standing by: %s holds %s", one_line(holder), self._label)
        return time.monotonic() < self._expiry()

    def _claim(self, transitions: int) -> _Record:
        now = timestamp()
        return {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": math.ceil(self._duration),
            "acquireTime": now,
            "renewTime": now,
            "leaseTransitions": transitions,
        }

    async def _renew(self) -> None:
        if self._publication is None or time.monotonic() < self._unpublished_until:
            await self._renew_with({})
            return
        try:
            await self._renew_with({PUBLISHED_CONFIGURATION: self._publication})
        except ApiError as error:
            if not self.held:
                raise
            await self._renew_with({})
            if isinstance(error, Refused) and error.code in _OBJECTIONS:
                self._unpublished_until = time.monotonic() + _UNPUBLISHED_SECONDS
                log.warning("cannot publish the configuration in %s: %s", self._label, error)

    async def _renew_with(self, marks: dict[str, str]) -> None:
        sent_at = time.monotonic()
        await self._update_own({"renewTime": timestamp()}, marks)
        # A reply that comes after the deadline does not bring the term back.
        if self.held:
            self._held_until = sent_at + self._renew_deadline

    async def _update_own(self, spec: _Record, marks: dict[str, str]) -> None:
        try:
            await self._put(spec, marks)
            return
        except Refused as error:
            # A conflict may be just our own write, whose reply was lost, or a new label.
            if error.code not in (404, 409):
                raise
        if not await self._fetch():
            self._record = {}
        if (holder := _holder(self._record)) != self._identity:
            self._held_until = -math.inf
            fate = f"{one_line(holder)} holds it" if holder else "it was deleted or cleared"
            raise LeaseLost(f"lost {self._label}: {fate}")
        await self._put(spec, marks)

    async def _fetch(self) -> bool:
        """False if there is no such Lease."""
        try:
            await self._call("GET", self._path)
        except Refused as error:
            if error.code != 404:
                raise
            return False
        return True

    async def _put(self, spec: _Record, marks: dict[str, str] | None = None) -> None:
        """`marks` replace Berth's own annotations."""
        metadata, own = dict(self._record["metadata"]), (SETTLED, PUBLISHED_CONFIGURATION)
        annotations = {k: v for k, v in metadata.get("annotations", {}).items() if k not in own}
        metadata["annotations"] = annotations | (marks or {})
        record = self._record | {"metadata": metadata, "spec": self._record["spec"] | spec}
        await self._call("PUT", self._path, record)

    async def _call(self, method: str, path: str, record: _Record | None = None) -> None:
        """Leaves the server's answer in `_record`."""
        body = None if record is None else msgspec.json.encode(record)
        # Half the deadline, so that one dead connection does not use it all.
        patience = self._renew_deadline / 2
        try:
            async with asyncio.timeout(min(patience, self._time_left() or patience)):
                reply = await self._client.request(method, path, body, throttled=False)
            answer = msgspec.json.decode(reply)
            answer = {**answer, "metadata": answer["metadata"], "spec": answer.get("spec", {})}
        except TimeoutError:
            text = f"no reply in time about {self._label}; check the API server and the network"
            raise OutcomeUnknown(text, HTTPStatus.GATEWAY_TIMEOUT) from None
        except (msgspec.DecodeError, ValueError, TypeError, KeyError, RecursionError):
            raise OutcomeUnknown(f"the reply about {self._label} is not a Lease") from None
        if answer["spec"] != self._record.get("spec"):
            self._changed_at = time.monotonic()
        self._record = answer

    def _time_left(self) -> float:
        return max(0.0, self._held_until - time.monotonic())


def _holder(record: _Record) -> str:
    return str(record.get("spec", {}).get("holderIdentity", ""))


def _needs_permission(error: ApiError) -> bool:
    return isinstance(error, Refused) and error.code == 403


def leases_in(namespace: str) -> str:
    return f"/apis/coordination.k8s.io/v1/namespaces/{quote(namespace, '')}/leases"


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
