"""Runs a kubeconfig's credential plugin, such as `aws eks get-token`."""

import asyncio
import os
import signal
from contextlib import suppress
from datetime import datetime
from typing import Annotated

import msgspec

from scheduler.adapters.kube.errors import one_line
from scheduler.adapters.kube.kubeconfig import Exec, Place
from scheduler.model.errors import BerthError

TIMEOUT_SECONDS = 60.0
MAX_OUTPUT_BYTES = 1 << 20
_API_VERSIONS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")


class Issued(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: Issued


class ExecPlugin:
    def __init__(self, config: Exec, place: Place, cluster: dict[str, object]) -> None:
        self._config = config
        self._label = f"the exec plugin {config.command!r} of {place.label}"
        if config.api_version not in _API_VERSIONS:
            raise BerthError(
                f"{self._label} has apiVersion {config.api_version!r}; use {_API_VERSIONS[0]}"
            )
        if config.interactive_mode == "Always":
            raise BerthError(
                f"{self._label} has interactiveMode: Always, but Berth has no terminal to lend; "
                "log in with kubectl, then set IfAvailable"
            )
        # A bare name is looked up on PATH; any other is relative to the kubeconfig.
        is_path = os.sep in config.command
        self._command = str(place.folder / config.command) if is_path else config.command
        spec = {"interactive": False} | (
            {"cluster": cluster} if config.provide_cluster_info else {}
        )
        request = {"apiVersion": config.api_version, "kind": "ExecCredential", "spec": spec}
        self._variables = {variable.name: variable.value for variable in config.env}
        self._variables["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()

    async def run(self) -> Issued:
        process = await self._start()
        assert process.stdout and process.stderr
        complaints = bytearray()
        listener = asyncio.create_task(_keep_tail(process.stderr, complaints))
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                output = await self._read_output(process.stdout)
                code = await process.wait()
                if code == 0:
                    return self._parse(output)
                await listener
            fault = f"exited with code {code}"
        except TimeoutError:
            fault = f"did not finish in {TIMEOUT_SECONDS:g} s"
        finally:
            listener.cancel()
            await _stop(process)
        said = one_line(complaints.decode(errors="replace")) or "it gave no reason"
        raise BerthError(f"{self._label} {fault}: {said}; run it yourself, or log in again")

    async def _start(self) -> asyncio.subprocess.Process:
        """Cancelled in mid-start, asyncio kills only the plugin, and waits for its children."""
        starting = asyncio.create_task(self._spawn())
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            with suppress(BerthError):
                await _stop(await starting)
            raise

    async def _spawn(self) -> asyncio.subprocess.Process:
        try:
            return await asyncio.create_subprocess_exec(
                self._command,
                *self._config.args,
                env=os.environ | self._variables,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError:
            hint = one_line(self._config.install_hint) or "install it, or put it on PATH"
            raise BerthError(f"{self._label} was not found: {hint}") from None
        except OSError as error:
            raise BerthError(f"{self._label} cannot start: {error.strerror}") from None
        except ValueError:
            raise BerthError(f"{self._label} has an illegal character in args or env") from None

    async def _read_output(self, stdout: asyncio.StreamReader) -> bytes:
        try:
            await stdout.readexactly(MAX_OUTPUT_BYTES + 1)
        except asyncio.IncompleteReadError as end:
            return end.partial
        raise BerthError(f"{self._label} printed more than {MAX_OUTPUT_BYTES:,} bytes")

    def _parse(self, output: bytes) -> Issued:
        # The output is secret, so no error quotes it.
        try:
            reply = msgspec.json.decode(output, type=_ExecCredential)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            detail = f": {error}" if isinstance(error, msgspec.DecodeError) else ""
            raise BerthError(f"{self._label} did not print an ExecCredential{detail}") from None
        issued = reply.status
        if reply.api_version != self._config.api_version:
            raise BerthError(
                f"{self._label} answered in {one_line(reply.api_version)}; set its apiVersion so"
            )
        if bool(issued.client_certificate_data) != bool(issued.client_key_data):
            raise BerthError(f"{self._label} gave only one of a certificate and its key")
        if not issued.token and not issued.client_certificate_data:
            raise BerthError(f"{self._label} gave neither a token nor a certificate")
        return issued


async def _keep_tail(stream: asyncio.StreamReader, tail: bytearray) -> None:
    while chunk := await stream.read(1 << 16):
        tail += chunk
        del tail[:-500]


async def _stop(process: asyncio.subprocess.Process) -> None:
    """Plugins are often shell scripts, so their children go too."""
    assert process.stdout
    if process.returncode is not None and process.stdout.at_eof():
        return
    with suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    # The pipes close only once they are read to the end.
    with suppress(TimeoutError):
        async with asyncio.timeout(1):
            await _keep_tail(process.stdout, bytearray())
            await process.wait()
