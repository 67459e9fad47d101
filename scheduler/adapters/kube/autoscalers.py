"""Lists the autoscalers of a namespace, or of all."""

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.discovery import is_served
from scheduler.adapters.kube.listing import list_objects
from scheduler.model.autoscaler import HORIZONTAL, VERTICAL, Autoscaler


async def list_autoscalers(
    client: ApiClient, namespace: str | None = None
) -> tuple[list[Autoscaler], list[Autoscaler]]:
    """The horizontal ones and the vertical ones. Raises a BerthError unless it has them all."""
    horizontal = await list_objects(client, HORIZONTAL, namespace)
    if not await is_served(client, VERTICAL):
        return horizontal, []
    return horizontal, await list_objects(client, VERTICAL, namespace)
