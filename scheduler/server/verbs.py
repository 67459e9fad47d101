"""The four verbs, from a request's body to the reply's."""

import asyncio
from collections.abc import Awaitable, Callable
from http import HTTPStatus

from scheduler.adapters.kube.errors import ApiError, Refused
from scheduler.engine.extender.binds import BindRequest
from scheduler.engine.extender.extender import Extender
from scheduler.engine.extender.verdicts import NoVerdictError
from scheduler.live.barrier import catch_up
from scheduler.live.driver import Driver
from scheduler.live.warnings import Warnings
from scheduler.model.pod import Pod
from scheduler.server import protocol
from scheduler.server.errors import RequestError
from scheduler.server.pacing import Pacing

# Long, since after a failed /preempt kube-scheduler may not try the pod again for minutes.
CATCH_UP_SECONDS = 10.0
# Berth may not write, or there is no such pod. Asking again would not help.
_CANNOT_BE_TOUCHED = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY)

Verb = Callable[[bytes], Awaitable[bytes]]


class Verbs:
    def __init__(self, extender: Extender, driver: Driver) -> None:
        self._extender, self._driver = extender, driver
        self._annotations = extender.settings.keeps_annotations
        self._warnings = Warnings()
        self._survivors: protocol.Survivors | None = None
        self._pacing = Pacing(extender, driver)

    async def filter(self, body: bytes) -> bytes:
        question = protocol.read_question(body, annotations=self._annotations)
        await self._pacing.catch_up(question.pod)
        try:
            self._require_ready()
            screening = self._extender.filter(question.pod, question.offer, self._driver.now())
        except NoVerdictError as error:
            self._warnings.warn("filter", f"pod {question.pod.key} stays pending: {error}")
            return protocol.error_reply(str(error))
        if screening.passing.any():
            self._pacing.passed(question.pod)
        else:
            self._driver.nudge()  # it has set a timer
        reply, self._survivors = protocol.filter_reply(question, screening)
        return reply

    async def prioritize(self, body: bytes) -> bytes:
        question = protocol.read_question(body, annotations=self._annotations, last=self._survivors)
        try:
            self._require_ready()
            grades = self._extender.prioritize(question.pod, question.offer, self._driver.now())
        except NoVerdictError as error:
            raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
        return protocol.prioritize_reply(question, grades)

    async def preempt(self, body: bytes) -> bytes:
        pod, proposed = protocol.read_preemption(body, annotations=self._annotations)
        extender, now = self._extender, self._driver.now
        await self._pacing.await_last_bind(pod)
        await self._driver.until(lambda: not self._driver.obstacle, CATCH_UP_SECONDS / 2)
        try:
            self._require_ready()
            if extender.would_evict(pod, proposed, now()):
                await self._require_current_view(pod)
            accepted = extender.preempt(pod, proposed, now())
        except NoVerdictError as error:
            extender.put_off(pod, now())
            raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
        finally:
            self._driver.nudge()  # it may have set a timer
        return protocol.preemption_reply(accepted)

    async def bind(self, body: bytes) -> bytes:
        args = protocol.read_bind(body)
        key = f"{args.pod_namespace}/{args.pod_name}"
        self._pacing.bind_came()
        if not (error := self._driver.obstacle):
            answers: asyncio.Queue[str] = asyncio.Queue()
            request = BindRequest(key, args.uid, args.node, answers.put_nowait)
            self._extender.bind(request, self._driver.now())
            self._driver.nudge()
            error = await answers.get()
        self._pacing.bind_answered(key)
        return protocol.error_reply(error)

    async def _require_current_view(self, pod: Pod) -> None:
        """Or it might lack room that was freed, or the place that another pod was promised."""
        try:
            if pod.uid and not await catch_up(self._driver, pod, CATCH_UP_SECONDS):
                raise NoVerdictError("Berth's watch of pods is behind, so it approves no eviction")
        except ApiError as error:
            if not (isinstance(error, Refused) and error.code in _CANNOT_BE_TOUCHED):
                raise NoVerdictError(f"Berth cannot confirm its view: {error}") from None
        self._require_ready()

    def _require_ready(self) -> None:
        if obstacle := self._driver.obstacle:
            raise NoVerdictError(obstacle)
