"""What a header means."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from scheduler.model.labels import is_label_key
from scheduler.model.requests import CPU, MEMORY, STORAGE, is_scalar

GPU, GPU_MODEL = "nvidia.com/gpu", "nvidia.com/gpu.product"

Units = Mapping[str, float]

BYTES: Units = {
    **dict.fromkeys(("b", "byte", "bytes"), 1),
    **{letter + end: 1000**n for n, letter in enumerate("kmgtp", 1) for end in ("", "b")},
    **{letter + end: 1024**n for n, letter in enumerate("kmgtp", 1) for end in ("i", "ib")},
}
MILLICORES: Units = {
    **dict.fromkeys(("m", "milli", "millis", "millicores", "millicpu"), 1),
    **dict.fromkeys(("core", "cores", "cpu", "cpus", "vcpu", "vcpus"), 1000),
}
SECONDS: Units = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}


class Field(NamedTuple):
    name: str
    aliases: tuple[str, ...]  # in lower case, and of letters and digits only
    units: Units = MappingProxyType({})
    is_resource: bool = False


class Column(NamedTuple):
    at: int
    header: str
    field: Field
    unit: str  # that the header gives


RESOURCES = (
    Field(CPU, ("cpu", "cpus", "vcpu", "vcpus", "cores", "cpurequest"), MILLICORES, True),
    Field(MEMORY, ("memory", "mem", "ram", "memoryrequest"), BYTES, True),
    Field(STORAGE, ("ephemeralstorage",), BYTES, True),
    Field(GPU, ("gpu", "gpus", "numgpu", "numgpus"), {}, True),
)


def read_header(cells: list[str], fields: tuple[Field, ...]) -> list[Column]:
    """The columns that mean something."""
    found = ((at, cell.strip(), _meaning(cell.strip(), fields)) for at, cell in enumerate(cells))
    return [Column(at, header, *meaning) for at, header, meaning in found if meaning]


def _meaning(header: str, fields: tuple[Field, ...]) -> tuple[Field, str] | None:
    letters = re.sub(r"[\W_]", "", header.lower())
    for field in fields:
        for alias in field.aliases:
            unit = letters.removeprefix(alias)
            if unit != letters and (not unit or unit in field.units):
                return field, unit
    name, _, unit = header.removesuffix(")").partition("(")
    name, unit = name.strip(), unit.strip().lower()
    if pages := re.fullmatch(r"hugepages-(\d+)([kmg])i", name.lower()):
        field = Field(f"hugepages-{pages[1]}{pages[2].upper()}i", (), BYTES, True)
        return (field, unit) if not unit or unit in BYTES else None
    name = name.lower()
    if not unit and "." in name.partition("/")[0] and is_scalar(name) and is_label_key(name):
        return Field(name, (), {}, True), ""
    return None
