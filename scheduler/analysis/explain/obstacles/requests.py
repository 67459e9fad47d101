"""Lowering a pod's total request, container by container."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from fractions import Fraction

from scheduler.analysis.explain.case import Case
from scheduler.analysis.explain.limit_ranges import most_ratio
from scheduler.analysis.explain.remedy import Draft, Remedy
from scheduler.model.amounts import is_bytes, noun, quantity
from scheduler.model.quantity import parse_nanos, to_amount
from scheduler.model.requests import CPU, MEMORY, STORAGE
from scheduler.model.snapshot import Document, dig

_HUGE_PAGES = "hugepages-"


def unit_of(resource: str) -> int:
    """The step by which a fix changes an amount: 1m, 1Mi, a page, or one."""
    if resource.startswith(_HUGE_PAGES):
        with suppress(ValueError):
            return max(1, _amount(resource, resource.removeprefix(_HUGE_PAGES)))
    return 2**20 if is_bytes(resource) else 1


def lowering(case: Case, resource: str, room: int) -> Remedy | None:
    """Brings its total, overhead included, within the room. It never comes down to nothing."""
    pod, total, unit = case.document, case.pod.request(resource), unit_of(resource)
    # The API server wants a limit equal to the request for whatever cannot be overcommitted.
    ratio = most_ratio(case, resource) if resource in (CPU, MEMORY, STORAGE) else Fraction(1)
    overhead = _amount(resource, dig(pod, "spec", "overhead", resource) or 0)
    whole, kept = -(-(total - overhead) // unit), (room - overhead) // unit
    if not 0 < kept < whole:
        return None

    def apply(draft: Draft, units: int) -> None:
        _lower(draft.pod["spec"], resource, (whole - units) * unit)
        if ratio is not None:
            _follow_with_limits(pod["spec"], draft.pod["spec"], resource, ratio)

    def say(units: int) -> str:
        before, after = pod["spec"], deepcopy(pod["spec"])
        _lower(after, resource, (whole - units) * unit)
        holders = list(zip(_holders(before, resource), _holders(after, resource), strict=True))
        changes = [
            f"{f'{_title(old)} ' if len(holders) > 1 else ''}"
            f"from {quantity(resource, _asked(old, resource))} "
            f"to {quantity(resource, _asked(new, resource))}"
            for old, new in holders
            if _asked(old, resource) != _asked(new, resource)
        ]
        text = f"lower its {noun(resource)} request {', and '.join(changes)}"
        if ratio is not None and _follow_with_limits(before, after, resource, ratio):
            text += " (and its limit, which must be " + (
                "equal)" if ratio == 1 else f"at most {float(ratio):g} times that)"
            )
        return text

    return Remedy(("lower", resource), apply, say, 1, whole - kept, 8 / whole)


def _lower(spec: Document, resource: str, total: int) -> None:
    inits = spec.get("initContainers") or []
    sidecars = [each for each in inits if each.get("restartPolicy") == "Always"]
    _level([*sidecars, *(spec.get("containers") or ())], resource, total)
    left = total
    for container in inits:
        if container.get("restartPolicy") == "Always":
            left -= _asked(container, resource)
        else:
            _cap(container, resource, left)
    _cap(spec, resource, total)


def _level(containers: list[Document], resource: str, total: int) -> None:
    """The largest come down to one level, at which all together ask for the total."""
    unit = unit_of(resource)
    ascending = sorted(containers, key=lambda each: _asked(each, resource))
    for at, container in enumerate(ascending):
        sharers = len(ascending) - at
        _cap(container, resource, total if sharers == 1 else total // sharers // unit * unit)
        total -= _asked(container, resource)


def _cap(holder: Document, resource: str, amount: int) -> None:
    if _asked(holder, resource) > amount:
        holder["resources"]["requests"][resource] = quantity(resource, amount)


def _follow_with_limits(before: Document, after: Document, resource: str, ratio: Fraction) -> bool:
    """Whether any had to come down."""
    has_changed = False
    for old, new in zip(_holders(before, resource), _holders(after, resource), strict=True):
        most, limit = int(_asked(new, resource) * ratio), dig(new, "resources", "limits", resource)
        if (
            limit
            and _asked(old, resource) != _asked(new, resource)
            and _amount(resource, limit) > most
        ):
            new["resources"]["limits"][resource] = quantity(resource, most)
            has_changed = True
    return has_changed


def renaming(wrong: str, right: str) -> Remedy:
    def apply(draft: Draft) -> None:
        for holder in list(_holders(draft.pod["spec"], wrong)):
            for amounts in holder["resources"].values():
                if isinstance(amounts, dict) and wrong in amounts:
                    amounts[right] = amounts.pop(wrong)

    return Remedy.plain(("rename", wrong), f"ask for {right} in place of {wrong}", 1, apply)


def _holders(spec: Document, resource: str) -> Iterator[Document]:
    for holder in (spec, *(spec.get("initContainers") or ()), *(spec.get("containers") or ())):
        if dig(holder, "resources", "requests", resource) is not None:
            yield holder


def _title(holder: Document) -> str:
    return "for the pod" if "containers" in holder else f"in container {holder.get('name')}"


def _asked(holder: Document, resource: str) -> int:
    return _amount(resource, dig(holder, "resources", "requests", resource) or 0)


def _amount(resource: str, written: object) -> int:
    return to_amount(resource, parse_nanos(str(written)))
