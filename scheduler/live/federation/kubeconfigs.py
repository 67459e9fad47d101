"""A member's credentials, from its Secret on the hub."""

import re
from http import HTTPStatus

import msgspec

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.kube.credentials import Credentials
from scheduler.adapters.kube.errors import Refused
from scheduler.adapters.kube.kubeconfig import ReachesLocally, select_in_text
from scheduler.live.federation.faults import FaultError
from scheduler.model.errors import BerthError

KEY = "kubeconfig"
MAX_BYTES = 256 << 10
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


class _Secret(msgspec.Struct):
    data: dict[str, bytes] | None = None


class Kubeconfigs:
    def __init__(self, hub: ApiClient, namespace: str, *, are_trusted: bool) -> None:
        self._hub, self._namespace, self._are_trusted = hub, namespace, are_trusted

    async def fetch(self, name: str) -> bytes:
        """Raises a FaultError if the Secret is at fault, and another error if the hub is."""
        if not _NAME.fullmatch(name):
            raise FaultError("InvalidSpec", "spec.secretName is not the name of a Secret")
        label = f"the Secret {self._namespace}/{name}"
        try:
            reply = await self._hub.request(
                "GET", f"/api/v1/namespaces/{self._namespace}/secrets/{name}"
            )
        except Refused as error:
            if error.code == HTTPStatus.NOT_FOUND:
                raise FaultError("SecretMissing", f"{label} does not exist") from None
            if error.code == HTTPStatus.FORBIDDEN:
                raise FaultError("SecretForbidden", f"on the hub, {error}") from None
            raise
        data = msgspec.json.decode(reply, type=_Secret).data or {}
        if KEY not in data:
            others = ", ".join(sorted(data)) or "none"
            raise FaultError("KeyMissing", f"{label} has no key {KEY} (it has {others})")
        if len(data[KEY]) > MAX_BYTES:
            text = f"the {KEY} in {label} is over the limit of {MAX_BYTES >> 10} KiB"
            raise FaultError("InvalidKubeconfig", text)
        return data[KEY]

    def open(self, name: str, content: bytes) -> Credentials:
        """It may block on the files of a trusted kubeconfig."""
        source = f"the Secret {name}"
        try:
            text = content.decode()
            return Credentials(select_in_text(text, source, is_trusted=self._are_trusted))
        except UnicodeDecodeError:
            raise FaultError("InvalidKubeconfig", f"{source} is not UTF-8 text") from None
        except ReachesLocally as error:
            advice = "embed a token or certificate, or run with --trust-kubeconfigs"
            raise FaultError("KubeconfigRefused", f"{error}; {advice}") from None
        except BerthError as error:
            raise FaultError("InvalidKubeconfig", str(error)) from None
