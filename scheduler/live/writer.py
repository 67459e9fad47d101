"""Performs the engine's writes, and says how each one ended."""

import asyncio
from http import HTTPStatus

from scheduler.adapters.kube import errors, object_writes, pod_writes
from scheduler.adapters.kube.client import ApiClient
from scheduler.engine.actions import SCHEDULER_ERROR, Bind, Evict, Fence, Patch, Report, Write
from scheduler.engine.events import Answer, Done, Refused, Unsure, is_conflict
from scheduler.live.warnings import Warnings

_NOT_SENT = 0
# A gateway may give these after passing the request on.
_INCONCLUSIVE = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Writer:
    def __init__(self, client: ApiClient, width: int, warnings: Warnings) -> None:
        self._client, self._warnings = client, warnings
        # One decision can evict a node's worth of pods, and each write takes a connection.
        self._slots = asyncio.Semaphore(width)

    async def perform(self, write: Write) -> Answer:
        answer: Answer
        try:
            async with self._slots:
                return Done(write, await self._send(write))
        except errors.Refused as error:
            if error.code in _INCONCLUSIVE:
                answer = Unsure(write, str(error))
            else:
                answer = Refused(write, error.code, str(error))
        except errors.Unreachable as error:
            answer = Refused(write, _NOT_SENT, str(error))
        except errors.ApiError as error:
            answer = Unsure(write, str(error))
        if not is_conflict(answer):
            code = answer.code if isinstance(answer, Refused) else None
            self._warnings.warn((type(write).__name__, code), answer.message)
        return answer

    async def _send(self, write: Write) -> str:
        client = self._client
        match write:
            case Bind(pod, node):
                await pod_writes.bind(client, pod, node, write.annotations)
            case Fence(pod):
                return await pod_writes.fence(client, pod)
            case Report(pod, reason, message, nominated):
                if reason == SCHEDULER_ERROR:
                    self._warnings.warn(reason, f"pod {pod.key} stays pending: {message}")
                return await pod_writes.report(client, pod, reason, message, nominated)
            case Patch(kind, key, version, change):
                return await object_writes.patch(client, kind, key, version, change)
            case Evict(pod, preemptor, _, why):
                await pod_writes.mark_preempted(client, pod, preemptor.scheduler_name, why)
                await pod_writes.delete(client, pod)
        return ""
