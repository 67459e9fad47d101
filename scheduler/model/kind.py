"""What a watcher needs to know about a kind of object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import msgspec

Json = bytes | msgspec.Raw


class Object(Protocol):
    """Any decoded Kubernetes object."""

    @property
    def key(self) -> str:
        """`namespace/name`, or the name alone for a cluster-scoped kind."""

    @property
    def uid(self) -> str: ...

    @property
    def version(self) -> str:
        """The resourceVersion, which is opaque."""


T_co = TypeVar("T_co", bound=Object, covariant=True)


@dataclass(frozen=True, eq=False)
class Kind(Generic[T_co]):
    """A watchable resource. `parse` raises ValueError for an object that it cannot read."""

    api_version: str
    plural: str
    parse: Callable[[Json], T_co]
    parse_annotated: Callable[[Json], T_co] | None = None

    def parser(self, *, annotations: bool) -> Callable[[Json], T_co]:
        """Annotations are large and change often, so they are kept only if someone reads them."""
        return self.parse_annotated if annotations and self.parse_annotated else self.parse

    @property
    def path(self) -> str:
        """The collection's path, across all namespaces."""
        root = "apis" if "/" in self.api_version else "api"
        return f"/{root}/{self.api_version}/{self.plural}"
