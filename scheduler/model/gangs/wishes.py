"""What Berth's annotations add to a gang, on its members or on its PodGroup."""

from collections.abc import Mapping

import msgspec

from scheduler.model.duration import annotated_seconds
from scheduler.model.labels import is_label_key

TIMEOUT = "berth.dev/gang-timeout"
REQUIRED_TOPOLOGY = "berth.dev/required-topology"
PREFERRED_TOPOLOGY = "berth.dev/preferred-topology"

MAX_SIZE = 5000
MAX_LEVELS = 4

_SHOWN = 80


class Wishes(msgspec.Struct, frozen=True, gc=False):
    timeout: float = 0.0  # 0 leaves it to the profile
    required: str = ""  # a node label, of which all members must share one value
    preferred: tuple[str, ...] = ()  # the narrowest first

    def over(self, other: "Wishes") -> "Wishes":
        return Wishes(
            self.timeout or other.timeout,
            self.required or other.required,
            self.preferred or other.preferred,
        )


def parse_wishes(annotations: Mapping[str, str]) -> Wishes:
    """Raises a ValueError that names the annotation."""
    timeout = annotations.get(TIMEOUT, "").strip()
    return Wishes(
        annotated_seconds(TIMEOUT, timeout) if timeout not in ("", "0") else 0.0,
        "".join(_labels(annotations, REQUIRED_TOPOLOGY, 1)),
        _labels(annotations, PREFERRED_TOPOLOGY, MAX_LEVELS),
    )


def _labels(annotations: Mapping[str, str], name: str, most: int) -> tuple[str, ...]:
    labels = annotations.get(name, "").replace(",", " ").split()
    if len(labels) > most:
        raise ValueError(f"its annotation {name} has {len(labels)} labels, and may have {most}")
    for label in labels:
        if not is_label_key(label):
            raise ValueError(f"its annotation {name} has {label[:_SHOWN]!r}, not a label's name")
    return tuple(labels)
