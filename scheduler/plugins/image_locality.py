from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scheduler.framework.plugin import MAX_SCORE, PercentPlugin, Reads
from scheduler.model.images import with_tag
from scheduler.model.node import Node
from scheduler.model.pod import Pod
from scheduler.state.arrays import Ints
from scheduler.state.cluster import Cluster
from scheduler.state.rows import Rows

_TRIVIAL_BYTES = 23 * 2**20
_FULL_BYTES_PER_CONTAINER = 1000 * 2**20


@dataclass(frozen=True, slots=True)
class HasImage:
    name: str

    def __call__(self, node: Node) -> bool | None:
        return self.name in node.images or None


class Key(NamedTuple):
    images: tuple[tuple[HasImage, int], ...]  # with the bytes that each counts for
    containers: int


@dataclass(frozen=True)
class ImageLocality(PercentPlugin[Key]):
    """Prefers nodes that have the pod's images. A rare image counts less, or pods would pile up."""

    reads = Reads.NODE

    def key(self, pod: Pod, cluster: Cluster, now: float) -> Key | None:
        nodes = cluster.nodes
        images = []
        for name in map(with_tag, pod.images):  # like upstream, it implies no registry
            if image := nodes.images.get(name):
                images.append((HasImage(name), int(image.size * (image.nodes / nodes.count))))
        return Key(tuple(images), len(pod.images)) if images else None

    def score(self, key: Key, rows: Rows) -> Ints:
        full = _FULL_BYTES_PER_CONTAINER * key.containers
        present = np.zeros(rows.size, np.int64)
        for has_image, size in key.images:
            present += (rows.codes(has_image) != 0) * min(size, full)
        counted = np.clip(present, _TRIVIAL_BYTES, full) - _TRIVIAL_BYTES
        return MAX_SCORE * counted // (full - _TRIVIAL_BYTES)
