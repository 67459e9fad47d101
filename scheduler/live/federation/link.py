"""The hub's connection to one member. Whatever goes wrong with it ends here, as a fault."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import ApiError
from scheduler.analysis.federation.site import Site
from scheduler.live.federation.faults import CONNECTING, Fault, FaultError, fault_of
from scheduler.live.federation.kubeconfigs import Kubeconfigs
from scheduler.live.federation.probing import identify
from scheduler.live.federation.view import View
from scheduler.live.lifetime import first_of
from scheduler.model.errors import BerthError
from scheduler.model.federation.member import Member
from scheduler.model.snapshot import Document

log = logging.getLogger(__name__)

SECRET_SECONDS = 3.0
PROBE_SECONDS = 2.0
RETRY_SECONDS = 1.0
_MAX_RETRY_SECONDS = 60.0
_TICK_SECONDS = 0.1
_LASTING = ("KubeconfigRefused", "IsTheHub", "TooLarge")


class Hub(NamedTuple):
    """What every link needs of it."""

    identity: str
    kubeconfigs: Kubeconfigs
    leads: Callable[[], bool]


class Listeners(NamedTuple):
    room_changed: Callable[[], None]
    copy_changed: Callable[[str], None]  # takes the origin
    health_changed: Callable[[], None]


class Link:
    def __init__(self, member: Member, hub: Hub, listeners: Listeners) -> None:
        self._hub, self._listeners = hub, listeners
        self.client: ApiClient | None = None
        self.identity = ""  # the UID of its kube-system, once known
        self.fault: Fault | None = CONNECTING  # why it is not current
        self.objection: Fault | None = None  # why the fleet gives it no work all the same
        self._silent_since = time.monotonic()
        self._kubeconfig: tuple[str, bytes] | Fault = CONNECTING
        self._has_new_kubeconfig = asyncio.Event()
        self._start_view(member)

    @property
    def is_current(self) -> bool:
        return self.fault is None

    @property
    def silent_seconds(self) -> float:
        return 0.0 if self.is_current else time.monotonic() - self._silent_since

    @property
    def copies(self) -> Mapping[str, Document]:
        """By the hub Job's UID. They are as last seen, unless it is current."""
        return self.view.copies.by_origin

    @property
    def hindrance(self) -> Fault | None:
        """Why it is not ready."""
        problem = self.site.member.problem
        return Fault("InvalidSpec", problem) if problem else self.fault or self.objection

    def object_to(self, objection: Fault | None) -> None:
        self.objection = objection
        obstacle = self._obstacle()
        if obstacle != self.site.obstacle:
            self.site.obstacle = obstacle
            self._listeners.room_changed()

    async def run(self) -> NoReturn:
        while True:
            await first_of(self._follow_secret(), self._follow_member())

    def _start_view(self, member: Member) -> None:
        self.view = View(self._room_changed, self._listeners.copy_changed)
        self._viewed = ""  # the identity of the cluster that is in the view
        self.site = Site(member, self.view.world)
        self.site.obstacle = self._obstacle()

    def _obstacle(self) -> str:
        fault = self.fault or self.objection
        return f"it is not ready: {fault.message}" if fault else ""

    def _room_changed(self) -> None:
        if self.is_current:
            self._listeners.room_changed()

    def _set_fault(self, fault: Fault | None) -> None:
        if fault == self.fault:
            return
        before, self.fault = self.fault, fault
        if before is None:
            self._silent_since = time.monotonic()
        name = self.site.member.key
        if fault is None:
            log.info("following the member %s", name)
        elif fault != CONNECTING and (before is None or before.reason != fault.reason):
            log.warning(
                "cannot follow the member %s, and will keep trying: %s", name, fault.message
            )
        self.object_to(self.objection)
        self._listeners.health_changed()
        if fault is None:
            for origin in list(self.copies):
                self._listeners.copy_changed(origin)

    async def _follow_secret(self) -> NoReturn:
        while True:
            name, found = self.site.member.secret_name, self._kubeconfig
            try:
                found = name, await self._hub.kubeconfigs.fetch(name)
            except FaultError as error:
                found = fault_of(error)
            except (ApiError, msgspec.DecodeError) as error:  # the hub's trouble cuts no member off
                if isinstance(found, Fault):
                    found = Fault("SecretUnreadable", f"on the hub, {fault_of(error).message}")
            if found != self._kubeconfig:
                self._kubeconfig = found
                self._has_new_kubeconfig.set()
            await asyncio.sleep(SECRET_SECONDS)

    async def _follow_member(self) -> NoReturn:
        while True:
            await self._has_new_kubeconfig.wait()
            self._has_new_kubeconfig.clear()
            if isinstance(self._kubeconfig, Fault):
                self._set_fault(self._kubeconfig)
            else:
                self._set_fault(CONNECTING)
                connected = self._stay_connected(*self._kubeconfig)
                await first_of(connected, self._has_new_kubeconfig.wait())

    async def _stay_connected(self, secret: str, kubeconfig: bytes) -> NoReturn:
        delay = RETRY_SECONDS
        while True:
            started = time.monotonic()
            self.view.outdate()
            try:
                await self._connect(secret, kubeconfig)
            except Exception as error:
                fault = fault_of(error)
                if not isinstance(error, BerthError) and fault != self.fault:
                    log.exception("the member %s sent something unforeseen", self.site.member.key)
                self._set_fault(fault)
                if fault.reason == "TooLarge":
                    self._start_view(self.site.member)
            # A probe is cheap to repeat. Lists that fail again and again are not.
            if self._is_hopeless():
                delay = _MAX_RETRY_SECONDS
            elif time.monotonic() - started > _MAX_RETRY_SECONDS:
                delay = RETRY_SECONDS
            else:
                delay = min(delay, PROBE_SECONDS if self.view.is_outdated else _MAX_RETRY_SECONDS)
            await asyncio.sleep(delay)
            delay *= 2

    def _is_hopeless(self) -> bool:
        return self.fault is not None and self.fault.reason in _LASTING

    async def _connect(self, secret: str, kubeconfig: bytes) -> None:
        credentials = await asyncio.to_thread(self._hub.kubeconfigs.open, secret, kubeconfig)
        async with ApiClient(credentials) as client:
            identity = await identify(client)
            if identity == self._hub.identity:
                raise FaultError("IsTheHub", "it is the hub itself, where a copy's name is taken")
            if self._viewed not in ("", identity):
                self._start_view(self.site.member)
            self.identity = self._viewed = identity
            client.logs_watches = False  # each would tell of one outage, and none name the member
            client.leads = lambda: self.client is client and self._hub.leads()
            self.client = client
            try:
                await first_of(self.view.follow(client), self._probe(client), self._judge())
            except BerthError as error:
                self._set_fault(fault_of(error))  # before closing, which lets others run
                raise
            finally:
                self._set_fault(self.fault or CONNECTING)
                self.client = None

    async def _probe(self, client: ApiClient) -> None:
        """Returns if another cluster has come to answer at that address."""
        while True:
            await asyncio.sleep(PROBE_SECONDS)
            if await identify(client) != self.identity:
                return

    async def _judge(self) -> NoReturn:
        """An earlier failure stays on show until the lists are in, lest the condition flap."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            if (fault := self.view.fault()) != CONNECTING:
                self._set_fault(fault)
