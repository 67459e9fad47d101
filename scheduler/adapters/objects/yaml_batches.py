"""Splits YAML with libyaml. A list's items become JSON one by one, so it is never built whole."""

from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import msgspec
import yaml

from scheduler.adapters.objects.batch import (
    MAX_OBJECT_BYTES,
    MAX_OBJECTS,
    Batch,
    Wrapper,
    decode_wrapper,
    is_list,
)
from scheduler.config.documents import (
    CONTROL_CHARACTER,
    LINES_BLAMED,
    blame,
    line_at_fault,
    pasting_in,
)
from scheduler.config.yaml_values import TOO_DEEP, Builder, FlawError, check_tag, line_of

MAX_ALIASED_VALUES = 1_000_000

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEMPLATE = "a template that is not filled in; pass what `helm template` prints"


class _Metered(BytesIO):
    """The parser's input. It ends an object that is too large before it fills the memory."""

    object_start = 0
    object_line = 1

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() - self.object_start > MAX_OBJECT_BYTES:
            problem = f"an object is larger than the limit of {MAX_OBJECT_BYTES:,} bytes"
            raise FlawError(self.object_line, problem)
        return super().read(size)


class _Splitter(Builder):
    max_aliased = MAX_ALIASED_VALUES
    allows_repeats = True  # charts often print a label twice

    def __init__(self, data: bytes, on_item: Callable[[int], None]) -> None:
        self._input, self._on_item = _Metered(data), on_item
        super().__init__(_Parser(self._input).get_event)
        self._lines: list[int] = []

    def batches(self) -> Iterator[Batch]:
        for root in self.roots():
            self._begin(root)
            self._lines = []
            if isinstance(root, yaml.MappingStartEvent):
                check_tag(root)
                document = self.mapping(0, self._field)
            else:
                document = self._field("items", root)
                document = {"items": document} if isinstance(document, list) else document
            if isinstance(document, str) and (cause := pasting_in(document)):
                raise FlawError(line_of(root), cause)
            if document is not None and document != {}:
                yield self._batch(document, line_of(root))

    def key(self, event: Any, depth: int) -> Any:
        """Keys are text, as in JSON."""
        if type(event) is yaml.ScalarEvent and not event.anchor:
            return event.value
        if type(event) is yaml.MappingStartEvent:
            raise FlawError(line_of(event), _TEMPLATE)
        return str(super().key(event, depth))

    def _begin(self, event: Any) -> None:
        self._input.object_start, self._input.object_line = self._input.tell(), line_of(event)

    def _field(self, key: str, first: Any) -> Any:
        if key != "items" or not isinstance(first, yaml.SequenceStartEvent):
            return self.value(first, 1)
        check_tag(first)
        items: list[object] = []
        while not isinstance(event := self.next_event(), yaml.SequenceEndEvent):
            if len(items) == MAX_OBJECTS:
                raise FlawError(line_of(event), f"more than {MAX_OBJECTS:,} objects")
            self._begin(event)
            items.append(msgspec.Raw(msgspec.json.encode(self.value(event))))
            self._lines.append(line_of(event))
            self._on_item(len(items))
        return items

    def _batch(self, document: Any, line: int) -> Batch:
        items = document.get("items") if isinstance(document, dict) else None
        if isinstance(document, dict) and "items" in document and isinstance(items, list | None):
            wrapper = decode_wrapper(msgspec.json.encode(document | {"items": None}))
            if wrapper.api_version and not wrapper.kind:  # kubectl prints it after the items
                raise FlawError(line, "this list has no kind, so the file may be cut short")
            if is_list(wrapper):
                if items and not self._lines:  # they came by an alias
                    items, self._lines = list(map(msgspec.json.encode, items)), [line] * len(items)
                return Batch(wrapper, items or (), self._lines.__getitem__)
        return Batch(Wrapper(), [msgspec.json.encode(document)], lambda _: line)


def yaml_batches(data: bytes, on_item: Callable[[int], None] = lambda _: None) -> Iterator[Batch]:
    try:
        yield from _Splitter(data, on_item).batches()
    except yaml.reader.ReaderError as error:
        raise FlawError(data.count(b"\n", 0, error.position) + 1, CONTROL_CHARACTER) from None
    except yaml.MarkedYAMLError as error:
        line = line_at_fault(error)
        first = max(line - LINES_BLAMED, 0)
        lines = [each[:1000].decode(errors="ignore") for each in islice(BytesIO(data), first, line)]
        lines += [""] * (line - first - len(lines))
        if "nesting depth" in (error.problem or ""):  # newer libyaml has a limit of its own
            raise FlawError(line, TOO_DEEP) from None
        if lines[-1].lstrip().startswith("{{"):
            raise FlawError(line, _TEMPLATE) from None
        raise blame(error, lines) from None
