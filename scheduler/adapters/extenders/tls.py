"""The TLS context for one server, which follows its files as they are renewed."""

import logging
import ssl
import time

from scheduler.adapters.files import read_text
from scheduler.adapters.kube.tls import Tls, make_context
from scheduler.framework.extenders import ExtenderTls
from scheduler.model.errors import BerthError

log = logging.getLogger(__name__)

REREAD_SECONDS = 60.0
_MAX_FILE_BYTES = 1 << 20


class RenewedContext:
    def __init__(self, given: ExtenderTls | None, origin: str) -> None:
        """Raises a BerthError that names the field at fault."""
        self._given = given or ExtenderTls()
        self._origin = origin
        self._loaded: Tls | None = None
        self._load()

    def current(self) -> ssl.SSLContext:
        if time.monotonic() - self._read_at >= REREAD_SECONDS:
            try:
                self._load()
            except BerthError as error:  # a renewal may be half written
                log.warning("%s; going on with what was read before", error)
        return self._context

    def _load(self) -> None:
        self._read_at = time.monotonic()
        given = self._given
        authority = self._pem("caFile", given.ca_file, given.ca_data)
        certificate = self._pem("certFile", given.cert_file, given.cert_data)
        key = self._pem("keyFile", given.key_file, given.key_data)
        tls = Tls(not given.insecure, authority, certificate if key else "", key)
        # Connections are kept for as long as the context is the same object.
        if tls != self._loaded:
            self._context, self._loaded = make_context(tls, self._origin), tls

    def _pem(self, field: str, path: str, data: bytes) -> str:
        """The data wins, as upstream."""
        if data or not path:
            return data.decode("utf-8-sig", "replace")
        try:
            text = read_text(path, _MAX_FILE_BYTES)
        except BerthError as error:
            raise BerthError(f"{self._origin}: {field}: {error}") from None
        if not text.strip():
            raise BerthError(f"{self._origin}: {field}: {path} is empty")
        return text
