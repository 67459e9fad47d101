"""The least that an expression must be shown of a pod and a node."""

from collections.abc import Iterator, Mapping
from typing import Any

from scheduler.model.annotations import OWN_PREFIX
from scheduler.model.cel.checked import CheckedProgram
from scheduler.model.cel.reading import Path
from scheduler.model.requests import PODS, is_tracked
from scheduler.plugins.expression.fields import (
    AMOUNTS,
    BY_RESOURCE,
    FIELDS,
    OF_POD,
    TAINT_FIELDS,
    Form,
    Read,
)

_MAX_KEYS = 32  # from one pod: each costs a column, so past this a map is read whole


class Inputs:
    """Raises a CelError for the mistakes that the type checker cannot see."""

    def __init__(self, program: CheckedProgram) -> None:
        self._program, self._reading = program, program.reading
        paths = {*self._reading.used, *self._reading.compared}
        self._keyed: list[tuple[str, Path]] = []
        for path, source in sorted(self._reading.keyed):
            if FIELDS[str(path[0])].form is Form.TAINTS:  # a list is read whole
                paths.add(path)
            else:
                self._keyed.append((str(path[0]), source))
        for path in sorted(paths | self._reading.sought, key=str):
            self._check(str(path[0]), path)
        reads = [read for name in FIELDS for read in self._reads(name, paths)]
        self.of_pod = tuple(read for read in reads if read.field in OF_POD)
        self._of_node = tuple(read for read in reads if read.field not in OF_POD)
        self.keyed_fields = {name for name, _ in self._keyed}
        fields = self.keyed_fields | {read.field for read in reads}
        self.has_load = any(name in AMOUNTS and name != "node.allocatable" for name in fields)
        self.has_images = "node.images" in fields
        self.has_annotations = "node.annotations" in fields or any(
            read.field == "pod.annotations" and not (read.entry or "").startswith(OWN_PREFIX)
            for read in reads
        )

    def of_node(self, pod: Mapping[str, Any]) -> tuple[Read, ...]:
        """`pod` has the pod's variables, which may say which entries are looked up."""
        reads = list(self._of_node)
        for name, source in self._keyed:
            keys = _keys(source, pod)
            if len(keys) > _MAX_KEYS and name not in AMOUNTS:
                reads.append(Read(name))
            else:
                reads += [Read(name, key) for key in keys]
        # These come after any read of the same entry that blurs its value, and so replace it.
        return tuple(dict.fromkeys(reads))

    def _reads(self, name: str, paths: set[Path]) -> Iterator[Read]:
        mine = [path for path in paths if path[0] == name]
        form = FIELDS[name].form
        if form not in (Form.TEXTS, Form.NUMBERS):
            if mine:
                yield Read(name, None, self._telling((name,)) if form is Form.TEXT else None)
            return
        entries = {path[1] if len(path) > 1 else None for path in mine}
        if None in entries:
            yield Read(name)
        if None not in entries or name in BY_RESOURCE:
            for entry in sorted(each for each in entries if each is not None):
                yield Read(name, entry, self._telling((name, entry)))

    def _telling(self, path: Path) -> frozenset[str] | None:
        if path in self._reading.used:
            return None
        return frozenset(self._reading.compared.get(path, ()))

    def _check(self, name: str, path: Path) -> None:
        last = path[-1] if len(path) > 1 else None
        problem = ""
        if name == "node.taints" and last not in (None, *TAINT_FIELDS):
            problem = f"{last} is not a field; a taint has {', '.join(TAINT_FIELDS)}"
        elif name not in BY_RESOURCE:
            return
        elif last is not None and not (is_tracked(last) or (last == PODS and name in AMOUNTS)):
            problem = f"{last!r} is not a resource that {name} can have"
        elif (last and path in self._reading.compared) or path in self._reading.sought:
            problem = f"in {name} an absent resource is 0, so compare its amount with 0"
        elif last is None and name in AMOUNTS:
            problem = f"{name} needs a resource that is written out, or is taken from the pod as is"
        if problem:
            raise self._program.error_near(name, last or name, problem=problem)


def _keys(source: Path, pod: Mapping[str, Any]) -> list[str]:
    value = pod[str(source[0])]
    if len(source) > 1 and isinstance(value, dict):
        value = value.get(source[1])
    found = value if isinstance(value, dict | list) else [value]
    return [each for each in found if isinstance(each, str)]
