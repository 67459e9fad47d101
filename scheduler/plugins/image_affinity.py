from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scheduler.framework.change import Changed
from scheduler.framework.plugin import (
    CANNOT_SCHEDULE,
    MAX_SCORE,
    Hold,
    PercentPlugin,
    Reads,
    Reason,
)
from scheduler.model.images import ImagePattern, parse_image_pattern
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints, Mask
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

REQUIRED, PREFERRED = "berth.dev/required-images", "berth.dev/preferred-images"
MAX_IMAGES = 16

_SHOWN = 80


class Key(NamedTuple):
    required: tuple[ImagePattern, ...]
    preferred: tuple[ImagePattern, ...]


@dataclass(frozen=True)
class ImageAffinity(PercentPlugin[Key]):
    """Requires or prefers nodes that already have the images that a pod's annotations name."""

    reads = Reads.NODE

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | Hold | None:
        required, preferred = pod.annotations.get(REQUIRED, ""), pod.annotations.get(PREFERRED, "")
        return _key(required, preferred) if required or preferred else None

    def filter(self, key: Key, rows: Rows) -> Iterator[tuple[Reason, Mask]]:
        for image in key.required:
            text = f"node(s) didn't have the required image {image.text}"
            yield Reason(text, lifted_by=Changed.NODE | Changed.IMAGES), rows.codes(image) == 0

    def score(self, key: Key, rows: Rows) -> Ints | None:
        if not key.preferred:
            return None
        present: Ints = np.count_nonzero([rows.codes(image) for image in key.preferred], axis=0)
        return MAX_SCORE * present // len(key.preferred)


@lru_cache(maxsize=256)
def _key(required: str, preferred: str) -> Key | Hold:
    try:
        return Key(_patterns(REQUIRED, required), _patterns(PREFERRED, preferred))
    except ValueError as error:
        return Hold(f"{CANNOT_SCHEDULE}: the annotation {error}")


def _patterns(annotation: str, text: str) -> tuple[ImagePattern, ...]:
    names = text.replace(",", " ").split()
    if len(names) > MAX_IMAGES:
        raise ValueError(f"{annotation} has more than the limit of {MAX_IMAGES} images")
    patterns = []
    for name in names:
        try:
            patterns.append(parse_image_pattern(name))
        except ValueError as error:
            raise ValueError(f"{annotation} has {name[:_SHOWN]!r}, which {error}") from None
    return tuple(dict.fromkeys(patterns))
