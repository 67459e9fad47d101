"""Leaves out of objects all that `allowed.py` does not list, by decoding them into structs."""

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET, Raw

from scheduler.adapters.objects.allowed import ALLOWED, ANNOTATIONS, Fields, Part
from scheduler.adapters.objects.identity import UNREADABLE, in_words
from scheduler.model.annotations import OWN_PREFIX
from scheduler.model.devices.requests import parse_claim_spec
from scheduler.model.errors import BerthError
from scheduler.model.kind import Json
from scheduler.model.snapshot import Snapshot, dig

_encode = msgspec.json.Encoder().encode
_decode_annotations = msgspec.json.Decoder(dict[str, Raw] | None).decode


class Scrubber:
    def __init__(self, kept_annotations: Collection[str] = ()) -> None:
        self._annotations = ANNOTATIONS.union(kept_annotations)
        self._narrowers: dict[Part, Callable[[Any], None]] = {
            Part.METADATA: lambda metadata: self._narrow_annotations(metadata),  # noqa: PLW0108
            Part.VOLUMES_OWNER: _rename_other_volumes,
            Part.POD_STATUS: _narrow_messages,
            Part.DEVICE_CONFIG: _drop_parameters,
        }
        self._structs: dict[int, type] = {}
        self._decoders: dict[str, msgspec.json.Decoder[object]] = {
            kind: msgspec.json.Decoder(self._struct(fields)) for kind, fields in ALLOWED.items()
        }

    def scrub(self, kind: str, json: Json) -> bytes:
        """On one line, whatever the layout of the parts that are kept whole."""
        return msgspec.json.format(_encode(self._decoders[kind].decode(json)), indent=-1)

    def scrub_all(self, snapshot: Snapshot) -> None:
        for kind, objects in snapshot.objects.items():
            for key, json in objects.items():
                try:
                    objects[key] = self.scrub(kind, json)
                except UNREADABLE as error:
                    raise BerthError(f"cannot read the {kind} {key}: {in_words(error)}") from None

    def _struct(self, fields: Fields) -> type:
        if id(fields) not in self._structs:
            hooks = {"__post_init__": self._narrowers[fields[Part]]} if Part in fields else {}
            members = [(n, self._type(v), UNSET) for n, v in fields.items() if n is not Part]
            self._structs[id(fields)] = msgspec.defstruct(
                "Allowed", members, namespace=hooks, gc=False
            )
        return self._structs[id(fields)]

    def _type(self, allowed: Any) -> Any:
        if allowed is None:
            return Raw
        if isinstance(allowed, list):
            return list[self._struct(allowed[0])] | None  # type: ignore[misc]
        return self._struct(allowed) | None

    def _narrow_annotations(self, metadata: Any) -> None:
        if metadata.annotations is not UNSET:
            metadata.annotations = {
                name: value
                for name, value in (_decode_annotations(metadata.annotations) or {}).items()
                if name in self._annotations or name.startswith(OWN_PREFIX)
            } or UNSET


def _rename_other_volumes(spec: Any) -> None:
    """A volume is often named for its secret. It keeps its place, which a JSON Patch may name."""
    for index, volume in enumerate(spec.volumes or ()):
        if not any(msgspec.structs.astuple(volume)[1:]):
            volume.name = f"scrubbed-{index}"


def _narrow_messages(status: Any) -> None:
    """Only what a scheduler wrote, and that a kubelet would not admit the pod."""
    if status.message is not UNSET:
        is_rejection = bytes(status.message).startswith(b'"Pod was rejected')
        status.message = "Pod was rejected" if is_rejection else UNSET
    for condition in status.conditions or ():
        if condition.message is not UNSET and condition.type != Raw(b'"PodScheduled"'):
            condition.message = UNSET


def _drop_parameters(owner: Any) -> None:
    if owner.spec is not UNSET:
        owner.spec = _without_parameters(bytes(owner.spec))


@lru_cache(maxsize=1024)
def _without_parameters(json: bytes) -> Any:
    """Of the spec of a DeviceClass or of a claim."""
    spec = msgspec.json.decode(json)
    for config in (dig(spec, "config"), dig(spec, "devices", "config")):
        for entry in msgspec.convert(config or [], list[Any]):
            if (opaque := dig(entry, "opaque")) is None:
                continue
            # Some parameters make Berth refuse the claim, and so must what stands for them.
            alone = _encode({"devices": {"config": [{"opaque": opaque}]}})
            stand_in = {"scrubbed": None if parse_claim_spec(alone).problem else True}
            entry["opaque"] = {"driver": dig(opaque, "driver") or "", "parameters": stand_in}
    return spec
