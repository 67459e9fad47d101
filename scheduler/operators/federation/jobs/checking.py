"""Asks a member for what a Job needs, before the Job is sent."""

from http import HTTPStatus
from typing import NamedTuple

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.errors import Refused
from scheduler.analysis.federation.copies import is_copy_of
from scheduler.analysis.federation.needs import MAX_NEEDS, needs_of
from scheduler.model.snapshot import Document, key_of
from scheduler.operators.federation.jobs import api


class Findings(NamedTuple):
    refusal: str = ""
    unchecked: tuple[str, ...] = ()  # what Berth may not ask for


async def check(client: ApiClient, job: Document, hub: str) -> Findings:
    if len(needs := needs_of(job)) > MAX_NEEDS:
        return Findings(f"the pods name {len(needs):,} objects, over the limit of {MAX_NEEDS}")
    missing, unchecked = [], []
    for need in needs:
        try:
            if not await api.lookup(client, need, job["metadata"]["namespace"]):
                missing.append(" ".join(need))
        except Refused as error:
            if error.code != HTTPStatus.FORBIDDEN:
                raise
            unchecked.append(" ".join(need))
    if missing:
        return Findings(f"it has no {', '.join(missing)}")
    namesake = await api.read(client, job)
    if namesake and not is_copy_of(namesake, job["metadata"]["uid"], hub):
        return Findings(f"the name is taken: it already has a Job {key_of(job)}")
    return Findings(unchecked=tuple(unchecked))
