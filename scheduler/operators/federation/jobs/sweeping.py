"""Removes copies that no Job of this hub wants: late creates, and what a move left behind."""

import logging

from scheduler.adapters.kube.client import ApiClient
from scheduler.analysis.federation.copies import is_copy_of, is_leaving
from scheduler.analysis.federation.standing import is_named, is_stray
from scheduler.live.federation.link import Link
from scheduler.model.snapshot import Document, key_of
from scheduler.operators.federation.jobs import api
from scheduler.operators.federation.jobs.surveying import client_of

log = logging.getLogger(__name__)


def suspect(link: Link, uid: str, job: Document | None, hub_identity: str) -> Document | None:
    """The member's copy of that Job, if by the watches it is a stray."""
    copy = link.copies.get(uid) if link.is_current else None
    if copy is None or is_leaving(copy) or not is_copy_of(copy, uid, hub_identity):
        return None
    return copy if is_stray(copy, link.identity, job) else None


async def sweep(hub: ApiClient, link: Link, uid: str, copy: Document) -> bool:
    """The hub is asked after the copy was seen, and the copy is deleted only as it was seen."""
    identity = link.identity
    job = await api.read(hub, copy)
    if job and job["metadata"]["uid"] != uid:
        if is_named(copy, job):  # its label was changed
            return False
        job = None
    if not is_stray(copy, identity, job):
        return False
    await api.delete(client_of(link, identity), copy, only_as_seen=True)
    log.info("removed a stale copy of the Job %s from %s", key_of(copy), link.site.member.key)
    return True
