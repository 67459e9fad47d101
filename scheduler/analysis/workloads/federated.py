"""Workloads that make no pod in the cluster that stores them."""

from scheduler.model.federation.wishes import MANAGER
from scheduler.model.snapshot import Document, dig


def is_federated(document: Document) -> bool:
    """A Job that `berth federate` sends to a member, or a CronJob that makes such Jobs."""
    job = dig(document, "spec", "jobTemplate") or document
    return bool(dig(job, "spec", "managedBy") == MANAGER)
