"""One list of a kind, decoded, for a reader that needs no watch."""

from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar
from urllib.parse import quote

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Garbled
from scheduler.adapters.kube.paging import Pager
from scheduler.model.kind import Json, Kind, T_co

T = TypeVar("T")


async def list_objects(client: ApiClient, kind: Kind[T_co], namespace: str | None) -> list[T_co]:
    return [each async for each in listed(client, kind, kind.parse, namespace)]


async def listed(
    client: ApiClient,
    kind: Kind[Any],
    parse: Callable[[Json], T],
    namespace: str | None,
    label_selector: str = "",
) -> AsyncIterator[T]:
    scope = f"/namespaces/{quote(namespace, '')}" if namespace else ""
    pager = Pager(client, f"{kind.root}{scope}/{kind.plural}", label_selector=label_selector)
    async for page in pager.pages():
        for item in page.items or ():
            try:
                yield parse(item)
            except (ValueError, RecursionError) as error:
                raise Garbled(f"one of the {kind.full_name} cannot be read: {error}") from None
