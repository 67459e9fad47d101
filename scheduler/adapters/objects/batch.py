"""One document of a file, split into objects that are still JSON."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET, Raw, UnsetType

from scheduler.model.kind import Json

MAX_OBJECTS = 2_000_000
MAX_OBJECT_BYTES = 16 << 20


class Wrapper(msgspec.Struct, rename="camel"):
    """What a list or a snapshot says beside its items. Any other document fits it too."""

    api_version: Any = None
    kind: Any = None
    metadata: Any = None
    items: list[Raw] | UnsetType | None = UNSET
    taken_at: Any = None
    missing: Any = None
    unserved: Any = None
    count: Any = None


class Batch(NamedTuple):
    wrapper: Wrapper  # blank for an object that stands alone
    objects: Sequence[Json]
    line_of: Callable[[int], int]  # by index; quickest when asked in order


decode_wrapper = msgspec.json.Decoder(Wrapper).decode


def is_list(wrapper: Wrapper) -> bool:
    """A custom resource may have `items` of its own."""
    kind = wrapper.kind
    named_so = not isinstance(kind, str) or kind.endswith("List") or kind == "Snapshot"
    return named_so and wrapper.items is not UNSET
