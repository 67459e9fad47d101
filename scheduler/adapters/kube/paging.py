"""A consistent list, page by page."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from urllib.parse import urlencode

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.envelopes import Page, read_page
from scheduler.adapters.kube.errors import Refused, TooLarge

PAGE_SIZE = 500


class Pager:
    """It remembers what size of page works, for when a list has to start again."""

    def __init__(
        self, client: ApiClient, path: str, field_selector: str = "", label_selector: str = ""
    ) -> None:
        self._client, self._path = client, path
        self._selectors = {"fieldSelector": field_selector, "labelSelector": label_selector}
        self._size = PAGE_SIZE

    async def pages(self) -> AsyncIterator[Page]:
        page = await self._page("")
        yield page
        while token := page.metadata.next_page:
            yield (page := await self._page(token))

    async def pages_ahead(self) -> AsyncGenerator[Page, None]:
        """The server prepares each page while the one before it is used. Use `aclosing`."""
        page = await self._page("")
        while token := page.metadata.next_page:
            coming = asyncio.create_task(self._page(token))
            try:
                await asyncio.sleep(0)  # so that the request goes out
                yield page
                page = await coming
            finally:
                coming.cancel()
                await asyncio.gather(coming, return_exceptions=True)
        yield page

    async def _page(self, token: str) -> Page:
        while True:
            query = {"limit": self._size, **self._selectors, "continue": token}
            path = f"{self._path}?{urlencode({name: v for name, v in query.items() if v})}"
            try:
                return read_page(await self._client.request("GET", path))
            except TooLarge:
                if self._size == 1:
                    raise
                self._size = max(1, self._size // 4)
            except Refused as error:
                if error.code == 410 and token:
                    # The snapshot expired between pages. Fewer pages will finish sooner.
                    self._size *= 2
                raise
