"""What the decoders of all kinds share."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

from scheduler.model.kind import Json

T = TypeVar("T")

# As the API declares them. A file may hold any number, and the columns are of 64 bits.
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31 - 1)]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

ABSENT = msgspec.Raw(b"null")


class Wire(msgspec.Struct, rename="camel", frozen=True, gc=False):
    """Part of an object as the API server sends it. Fields that are not declared are skipped."""


class Strict(Wire, forbid_unknown_fields=True, frozen=True):
    """A part in which a field that Berth does not know could change a decision."""


class Owner(Wire, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool = False
    uid: str = ""


class Metadata(Wire, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    labels: msgspec.Raw = ABSENT
    annotations: msgspec.Raw = ABSENT
    owner_references: tuple[Owner, ...] | None = None
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def controller_uid(self) -> str:
        return next((owner.uid for owner in self.owner_references or () if owner.controller), "")


class Envelope(Wire, frozen=True):
    """Any object, for when its metadata is all that matters."""

    metadata: Metadata


def decode_noting_unknown(json: Json, shape: type[T], path: str) -> tuple[T | None, str]:
    """Decodes what is known of a Strict shape, and names the first field that is not."""
    try:
        return msgspec.json.decode(json, type=shape | None), ""
    except msgspec.ValidationError:
        unknown: list[str] = []
        known = _prune(msgspec.json.decode(json), inspect.type_info(shape), path, unknown)
    try:
        found: T = msgspec.convert(known, shape)
    except msgspec.ValidationError as error:
        return None, f"its {path} cannot be read: {error}"
    # With none, a key was repeated, and the last one counts.
    return found, f"it sets {unknown[0]}, a field Berth does not know" if unknown else ""


def _prune(value: Any, shape: inspect.Type, path: str, unknown: list[str]) -> Any:
    if isinstance(shape, inspect.UnionType):
        return _prune(value, shape.types[0], path, unknown)
    if isinstance(shape, inspect.VarTupleType) and isinstance(value, list):
        return [_prune(v, shape.item_type, f"{path}[{i}]", unknown) for i, v in enumerate(value)]
    if isinstance(shape, inspect.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in shape.fields}
        unknown.extend(f"{path}.{name}" for name in value if name not in fields)
        return {
            name: _prune(item, fields[name], f"{path}.{name}", unknown)
            for name, item in value.items()
            if name in fields
        }
    return value
