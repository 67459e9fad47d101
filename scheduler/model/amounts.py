"""Amounts of resources, as people read and write them."""

from scheduler.model.requests import CPU, MEMORY, PODS, STORAGE

_BINARY = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


def is_bytes(resource: str) -> bool:
    return resource in (MEMORY, STORAGE) or resource.startswith("hugepages-")


def quantity(resource: str, amount: int) -> str:
    """Exact, for a manifest."""
    if resource == CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    for suffix, size in _BINARY if amount and is_bytes(resource) else ():
        if amount % size == 0:
            return f"{amount // size}{suffix}"
    return str(amount)


def rounded(resource: str, amount: int) -> str:
    """Short, and never more than the amount: 3.2 for CPU, 1.5Gi for bytes."""
    if resource == CPU:
        return _decimal(amount, 1000, 3)
    for suffix, size in _BINARY if is_bytes(resource) else ():
        if amount >= size:
            return _decimal(amount, size, 2) + suffix
    return f"{amount:,}"


def noun(resource: str) -> str:
    return {CPU: "CPU", PODS: "pod slots"}.get(resource, resource)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def _decimal(amount: int, unit: int, places: int) -> str:
    whole, fraction = divmod(amount * 10**places // unit, 10**places)
    return f"{whole:,}.{fraction:0{places}}".rstrip("0").rstrip(".")
