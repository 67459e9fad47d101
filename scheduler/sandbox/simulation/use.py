"""What a simulated container or node pretends to use."""

from collections.abc import Mapping

from scheduler.model.quantity import parse_nanos, to_amount
from scheduler.model.usage import MEASURED
from scheduler.sandbox.client import Json

USE = "berth.dev/simulated-use"
MALFORMED_USE = f"the annotation {USE} must give cpu, memory or both, as in cpu=500m,memory=200Mi"
_MAX_LENGTH = 256

Amounts = Mapping[str, int]


def annotated_use(body: Json) -> Amounts | None:
    """Only the resources that the annotation names; None if it is malformed."""
    text: str = body["metadata"].get("annotations", {}).get(USE, "")
    if len(text) > _MAX_LENGTH:
        return None
    amounts = {}
    for item in filter(str.strip, text.split(",")):
        name, _, quantity = item.partition("=")
        name = name.strip().lower()
        try:
            nanos = parse_nanos(quantity.strip())
        except ValueError:
            return None
        if name not in MEASURED or name in amounts or nanos < 0:
            return None
        amounts[name] = to_amount(name, nanos)
    return amounts


def lasting_containers(pod: Json) -> list[Json]:
    """The first is the one that the annotation describes."""
    inits = pod["spec"].get("initContainers", ())
    sidecars = [each for each in inits if each.get("restartPolicy") == "Always"]
    return [*pod["spec"]["containers"], *sidecars]


def amount_of(container: Json, field: str, resource: str) -> int:
    """`field` is requests or limits. 0 if there is none."""
    quantity = container.get("resources", {}).get(field, {}).get(resource, 0)
    return to_amount(resource, parse_nanos(str(quantity)))


def default_use(pod: Json) -> dict[str, Amounts]:
    """By container: half of its requests."""
    return {
        each["name"]: {name: amount_of(each, "requests", name) // 2 for name in MEASURED}
        for each in lasting_containers(pod)
    }
