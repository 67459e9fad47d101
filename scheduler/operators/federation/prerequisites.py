"""What the hub must have and allow. It is checked at the start, so that a lack is an error."""

from scheduler.adapters.kube import permissions
from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.discovery import is_served
from scheduler.adapters.kube.permissions import MissingPermissionError, Permission
from scheduler.model.errors import BerthError
from scheduler.model.federation.member import MEMBER_CLUSTER

HUB_RIGHTS = (
    *(Permission(verb, "memberclusters", "berth.dev") for verb in ("list", "watch")),
    Permission("patch", "memberclusters/status", "berth.dev"),
    *(Permission(verb, "jobs", "batch") for verb in ("get", "list", "watch", "patch")),
    Permission("update", "jobs/status", "batch"),
    Permission("list", "priorityclasses", "scheduling.k8s.io"),
    Permission("create", "events", "events.k8s.io"),
)


async def check_hub(hub: ApiClient) -> None:
    """The right to a Secret may be given by its name, so a lack shows on its member."""
    if not await is_served(hub, MEMBER_CLUSTER):
        raise BerthError(
            f"this cluster does not define {MEMBER_CLUSTER.full_name}; install the chart with "
            "federation.enabled=true, or apply manifests/crds/memberclusters.yaml"
        )
    if grants := permissions.in_words(await permissions.denied(hub, HUB_RIGHTS)):
        raise MissingPermissionError(
            f"the hub would refuse Berth's requests; grant that user {grants} with a ClusterRole"
        )
