"""Puts the engine's questions and binds to extenders, and says how each one ended."""

import asyncio
from collections.abc import Callable

from scheduler.adapters.extenders import replies, requests
from scheduler.adapters.extenders.client import ExtenderClient
from scheduler.adapters.extenders.errors import CallError, DeclinedError, NotSentError
from scheduler.adapters.kube.errors import one_line
from scheduler.engine.actions import Bind
from scheduler.engine.events import Answer, Done, Refused, Unsure
from scheduler.framework.extenders import Endpoint, Question, Reply
from scheduler.framework.profile import Settings
from scheduler.live.originals import Originals
from scheduler.live.warnings import Warnings
from scheduler.state.cluster import Cluster

_NO_STATUS = 0


class ExtenderCalls:
    def __init__(
        self, settings: Settings, cluster: Cluster, leads: Callable[[], bool], warnings: Warnings
    ) -> None:
        """Raises a BerthError if an extender's TLS files are unusable."""
        self.originals = Originals(settings)
        self._cluster, self._leads, self._warnings = cluster, leads, warnings
        self._clients = {
            each: ExtenderClient(each) for each in settings.extenders if each.url_prefix
        }
        self._open_questions: set[asyncio.Timeout] = set()

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def ask(self, question: Question) -> Answer:
        cut = asyncio.timeout(None)
        try:
            async with cut:
                self._open_questions.add(cut)
                return Done(question, reply=await self._reply_to(question))
        except CallError as error:
            return Unsure(question, self._report(question.extender, question.verb, error))
        except TimeoutError:
            return Unsure(question, "Berth is stopping")
        finally:
            self._open_questions.discard(cut)

    def abandon_questions(self) -> None:
        """Binds go on: their outcome matters to the next leader."""
        while self._open_questions:
            self._open_questions.pop().reschedule(0)

    async def bind(self, bind: Bind, extender: Endpoint) -> Answer:
        body = requests.to_bind(bind.pod, bind.node)
        try:
            reply = await self._clients[extender].post(extender.bind_verb, body, self._leads)
            replies.read_bind(reply)
        except (NotSentError, DeclinedError) as error:
            return Refused(bind, _NO_STATUS, self._report(extender, "bind", error))
        except CallError as error:
            return Unsure(bind, self._report(extender, "bind", error))
        return Done(bind)

    async def _reply_to(self, question: Question) -> Reply:
        extender, originals = question.extender, self.originals
        if (pod := originals.pods.get(question.pod.key)) is None:
            raise NotSentError("the pod is no longer waiting")
        post = self._clients[extender].post
        if question.verb == "preempt":
            body = requests.about_victims(question, pod, originals.pods.get)
            reply = await post(extender.preempt_verb, body)
            return replies.read_preempt(reply, question, self._uids_on)
        body = requests.about_nodes(question, pod, originals.nodes.get)
        if question.verb == "filter":
            return replies.read_filter(await post(extender.filter_verb, body), question)
        return replies.read_prioritize(await post(extender.prioritize_verb, body), question)

    def _uids_on(self, node: str) -> set[str]:
        row = self._cluster.nodes.row_of.get(node)
        return set() if row is None else {pod.uid for pod in self._cluster.pods.on(row)}

    def _report(self, extender: Endpoint, verb: str, error: CallError) -> str:
        """It is logged too, since a failure that is ignored shows nowhere else."""
        message = one_line(f"the extender {extender.name} failed to {verb}: {error}")
        self._warnings.warn((extender, verb), message)
        return message
