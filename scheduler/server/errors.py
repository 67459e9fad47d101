"""A request that gets no proper answer."""

from http import HTTPStatus

from msgspec.json import encode


class RequestError(Exception):
    def __init__(self, status: HTTPStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status

    def body(self) -> bytes:
        return encode({"Error": str(self)})


def malformed(cause: str) -> RequestError:
    return RequestError(HTTPStatus.BAD_REQUEST, cause)


def too_large(what: str, limit: str) -> RequestError:
    return RequestError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"{what} past the limit of {limit}")
