"""The fields of `pod` and `node`. Users' expressions name them, so none may change or go."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from enum import Enum
from operator import attrgetter
from typing import Any, NamedTuple

from scheduler.model.cel.checked import Variable
from scheduler.model.cel.sizes import NOTHING, SLOT, Size, flat
from scheduler.model.requests import PODS
from scheduler.state.arrays import Ints
from scheduler.state.rows import Rows

MAX_TEXT, MAX_ANNOTATION, MAX_ENTRIES, MAX_BYTES = 512, 2048, 512, 2**16
TAINT_FIELDS = ("key", "value", "effect")


class Form(Enum):
    TEXT = "string"
    NUMBER = "int"
    TEXTS = "map string string"
    NUMBERS = "map string int"
    LIST = "list string"
    TAINTS = "list map string string"


class Field(NamedTuple):
    form: Form
    get: Callable[[Any], Any] = lambda _: None  # of the pod or node, unless it is in AMOUNTS
    longest: int = MAX_TEXT

    @property
    def variable(self) -> Variable:
        item = flat(self.longest)
        if self.form in (Form.TEXT, Form.NUMBER):
            return Variable(self.form.value, item if self.form is Form.TEXT else NOTHING)
        if self.form is Form.TAINTS:
            item = Size(len(TAINT_FIELDS), len(TAINT_FIELDS) * (2 * SLOT + self.longest), item)
        return Variable(
            self.form.value, Size(MAX_ENTRIES, MAX_BYTES + 8 * SLOT * MAX_ENTRIES, item)
        )


OF_POD = {
    "pod.name": Field(Form.TEXT, attrgetter("name")),
    "pod.namespace": Field(Form.TEXT, attrgetter("namespace")),
    "pod.labels": Field(Form.TEXTS, attrgetter("labels")),
    "pod.annotations": Field(Form.TEXTS, attrgetter("annotations"), MAX_ANNOTATION),
    "pod.priority": Field(Form.NUMBER, attrgetter("priority")),
    "pod.requests": Field(Form.NUMBERS, lambda pod: dict(pod.requests.amounts)),
    "pod.images": Field(Form.LIST, attrgetter("images")),
    "pod.owner.kind": Field(Form.TEXT, lambda pod: pod.owner.kind if pod.owner else ""),
    "pod.owner.name": Field(Form.TEXT, lambda pod: pod.owner.name if pod.owner else ""),
}
FIELDS = OF_POD | {
    "node.name": Field(Form.TEXT, attrgetter("name")),
    "node.labels": Field(Form.TEXTS, attrgetter("labels")),
    "node.annotations": Field(Form.TEXTS, attrgetter("annotations"), MAX_ANNOTATION),
    "node.taints": Field(Form.TAINTS, lambda n: [(t.key, t.value, t.effect) for t in n.taints]),
    "node.images": Field(Form.NUMBERS, attrgetter("images")),
    **dict.fromkeys(("node.allocatable", "node.requested", "node.free"), Field(Form.NUMBERS)),
    "node.podCount": Field(Form.NUMBER),
}
AMOUNTS: dict[str, Callable[[Rows, str], Ints]] = {
    "node.allocatable": Rows.allocatable,
    "node.requested": Rows.requested,
    "node.free": lambda rows, resource: rows.allocatable(resource) - rows.requested(resource),
    "node.podCount": lambda rows, _: rows.requested(PODS),
}
BY_RESOURCE = ("pod.requests", "node.allocatable", "node.requested", "node.free")
VARIABLES = {name: field.variable for name, field in FIELDS.items()}


@dataclass(frozen=True, slots=True)
class TooLarge:
    """Stands for a value, so that no key or column keeps that alive."""

    problem: str


@dataclass(frozen=True, slots=True)
class Read:
    """A field, or one entry of it. Called with a pod or node, it gives the value, hashable."""

    field: str
    entry: str | None = None
    telling: frozenset[str] | None = None  # the only texts that are told from other texts

    def __call__(self, subject: Any) -> Hashable:
        field = FIELDS[self.field]
        value = field.get(subject)
        if self.entry is not None:
            value = value.get(self.entry, 0 if self.field in BY_RESOURCE else None)
        if isinstance(value, str):
            if self.telling is not None and value not in self.telling:
                return max(self.telling, default="") + "?"
            return self._too_large(field, [value]) or value
        if value is None or isinstance(value, int):
            return value
        # A frozenset remembers its hash.
        items = frozenset(value.items()) if isinstance(value, Mapping) else tuple(value)
        if len(items) > MAX_ENTRIES:
            return TooLarge(f"{self.field} has over {MAX_ENTRIES} entries")
        parts = items if field.form is Form.LIST else (part for each in items for part in each)
        return self._too_large(field, [each for each in parts if isinstance(each, str)]) or items

    def put(self, value: Any, data: dict[str, Any]) -> None:
        """Adds what a call gave to the variables of an evaluation."""
        form = FIELDS[self.field].form
        if self.entry is not None:
            entries = data.setdefault(self.field, {})
            if value is not None:
                entries[self.entry] = value
        elif isinstance(value, frozenset):
            data.setdefault(self.field, {}).update(sorted(value))
        elif form is Form.TAINTS:
            data[self.field] = [dict(zip(TAINT_FIELDS, each, strict=True)) for each in value]
        else:
            data[self.field] = list(value) if form is Form.LIST else value

    def _too_large(self, field: Field, texts: list[str]) -> TooLarge | None:
        lengths = [len(each.encode()) for each in texts]
        if max(lengths, default=0) > field.longest:
            name = self.field if self.entry is None else f'{self.field}["{self.entry[:100]}"]'
            return TooLarge(f"{name} has a text of over {field.longest} bytes")
        if sum(lengths) > MAX_BYTES:
            return TooLarge(f"{self.field} has over {MAX_BYTES} bytes")
        return None
