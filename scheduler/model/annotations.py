"""The annotations of pods and nodes."""

from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType

import msgspec

OWN_PREFIX = "berth.dev/"
FENCE_ANNOTATION = "berth.dev/fence"

PUBLISHED_CONFIGURATION = "berth.dev/configuration"  # on a Lease

NO_ANNOTATIONS: Mapping[str, str] = MappingProxyType({})

# A fence must not look like a change to the pod, and kubectl's copy is the whole object again.
_LEFT_OUT = (FENCE_ANNOTATION, "kubectl.kubernetes.io/last-applied-configuration")
_decode = msgspec.json.Decoder(dict[str, str] | None).decode


@lru_cache(maxsize=256)
def parse_annotations(json: bytes) -> Mapping[str, str]:
    kept = {key: value for key, value in (_decode(json) or {}).items() if key not in _LEFT_OUT}
    return MappingProxyType(kept) if kept else NO_ANNOTATIONS


def parse_own_annotations(json: bytes) -> Mapping[str, str]:
    """Only Berth's, which built-in plugins read. Most objects have none, and are not decoded."""
    return _own_annotations(json) if b"berth.dev" in json else NO_ANNOTATIONS


@lru_cache(maxsize=256)
def _own_annotations(json: bytes) -> Mapping[str, str]:
    kept = {
        key: value
        for key, value in (_decode(json) or {}).items()
        if key.startswith(OWN_PREFIX) and key not in _LEFT_OUT
    }
    return MappingProxyType(kept) if kept else NO_ANNOTATIONS
