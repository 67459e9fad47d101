"""The annotations of pods and nodes."""

from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType

import msgspec

OWN_PREFIX = "berth.dev/"
FENCE_ANNOTATION = "berth.dev/fence"

VOLCANO_GROUP_NAMES = ("scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name")
VOLCANO_ROLE = "volcano.sh/task-spec"
VOLCANO_ANNOTATIONS = (*VOLCANO_GROUP_NAMES, VOLCANO_ROLE)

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
    """Only those that built-in plugins read. Most objects have none, and are not decoded."""
    may_have_some = b"berth.dev" in json or b"group-name" in json or b"task-spec" in json
    return _own_annotations(json) if may_have_some else NO_ANNOTATIONS


@lru_cache(maxsize=256)
def _own_annotations(json: bytes) -> Mapping[str, str]:
    kept = {
        key: value
        for key, value in (_decode(json) or {}).items()
        if (key.startswith(OWN_PREFIX) or key in VOLCANO_ANNOTATIONS) and key not in _LEFT_OUT
    }
    return MappingProxyType(kept) if kept else NO_ANNOTATIONS
