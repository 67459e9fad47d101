"""A blocking JSON client for the sandbox's own API server."""

import http.client
import json
import select
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scheduler.model.errors import BerthError

Json = dict[str, Any]


class RequestError(BerthError):
    """A request failed. `status` is the HTTP status, or None if there was no reply."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """One kept-alive connection, for one thread. It never uses a proxy."""

    def __init__(self, server: str, token: str, ca_file: Path) -> None:
        self._token = token
        self._connection = http.client.HTTPSConnection(
            urlsplit(server).netloc, timeout=60, context=ssl.create_default_context(cafile=ca_file)
        )

    def close(self) -> None:
        self._connection.close()

    def request(
        self, method: str, path: str, body: object = None, *, content_type: str = "application/json"
    ) -> Any:
        """The decoded reply, or its text if it is not JSON."""
        idle = self._connection.sock
        if idle is not None and select.select([idle], [], [], 0)[0]:
            self.close()  # The server hung up since the last request.
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        try:
            payload = None if body is None else json.dumps(body).encode()
            self._connection.request(method, path, payload, headers)
            response = self._connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise RequestError(f"{method} {path} got no reply: {error}") from None
        is_json = response.headers.get_content_type() == "application/json"
        reply: Any = json.loads(text) if is_json else text
        if response.status >= 400:
            cause = reply.get("message", text) if is_json else text.strip()
            raise RequestError(f"{method} {path}: {response.status} {cause}", response.status)
        return reply

    def answers(self, path: str) -> bool:
        try:
            self.request("GET", path)
        except RequestError:
            return False
        return True
