"""Which resources a score looks at."""

from dataclasses import dataclass

from scheduler.model.requests import CPU, MEMORY, STORAGE, Amounts


@dataclass(frozen=True)
class ResourceWeight:
    name: str
    weight: int = 1

    def __post_init__(self) -> None:
        if self.weight == 0:  # Upstream cannot tell it from an omitted weight.
            object.__setattr__(self, "weight", 1)


CPU_AND_MEMORY = (ResourceWeight(CPU), ResourceWeight(MEMORY))


def scored_resources(
    resources: tuple[ResourceWeight, ...], requests: Amounts
) -> list[tuple[ResourceWeight, int]]:
    """Each resource with the pod's request. An optional one counts only if the pod asks for it."""
    asked = dict(requests)
    return [
        (each, asked.get(each.name, 0))
        for each in resources
        if each.name in asked or each.name in (CPU, MEMORY, STORAGE)
    ]
