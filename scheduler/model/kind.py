"""What a watcher needs to know about a kind of object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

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
    optional: bool = False  # a cluster may not serve it
    # Another object that this one speaks for, as a volume does for the claim it is set aside for.
    about: Callable[[Any], "Ref | None"] | None = None
    essential: bool = True  # else only the pods that name one wait while it cannot be read

    def parser(self, *, annotations: bool) -> Callable[[Json], T_co]:
        """Annotations are large and change often, so they are kept only if someone reads them."""
        return self.parse_annotated if annotations and self.parse_annotated else self.parse

    @property
    def path(self) -> str:
        """The collection's path, across all namespaces."""
        return f"{self.root}/{self.plural}"

    @property
    def root(self) -> str:
        return f"/{'apis' if self.group else 'api'}/{self.api_version}"

    @property
    def full_name(self) -> str:
        """As kubectl takes it. Several groups may have one plural."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


Ref = tuple[Kind[Any], str]  # an object, by its key
