"""Why a member is not ready, as the reason and message of its condition."""

from http import HTTPStatus
from typing import NamedTuple

from scheduler.adapters.kube.errors import (
    ApiError,
    Refused,
    TooLarge,
    Untrusted,
    one_line,
)
from scheduler.model.errors import BerthError


class Fault(NamedTuple):
    reason: str
    message: str


CONNECTING = Fault("Connecting", "its nodes, pods and Jobs are being listed")


class FaultError(BerthError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def fault_of(error: Exception) -> Fault:
    """The message may quote the member, so it is cut short and cleared of credentials."""
    text = str(error) if isinstance(error, BerthError) else f"what it sent is unusable: {error!r}"
    return Fault(_reason(error), one_line(text))


def _reason(error: Exception) -> str:
    match error:
        case FaultError():
            return error.reason
        case Untrusted():
            return "UntrustedCertificate"
        case TooLarge():
            return "TooLarge"
        case Refused(code=HTTPStatus.UNAUTHORIZED):
            return "CredentialRejected"
        case Refused(code=HTTPStatus.FORBIDDEN):
            return "CredentialRejected" if "system:anonymous" in error.message else "Forbidden"
        case Refused():
            return "BadReply"
        case ApiError():
            return "Unreachable"
    return "BadReply"
